// Storage for large working arrays: cache-line aligned and uninitialised, so that page faults occur
// on the thread that first writes each page.
#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "edml/memory.hpp"

namespace edml {

template <class T>
struct BufferAllocator {
  using value_type = T;

  BufferAllocator() = default;
  template <class U>
  BufferAllocator(const BufferAllocator<U>& /*other*/) {}
  bool operator==(const BufferAllocator&) const = default;

  static std::align_val_t get_alignment(std::size_t count) {
    return std::align_val_t{is_large(count * sizeof(T)) ? huge_page : 64};
  }

  T* allocate(std::size_t count) {
    void* memory = ::operator new(count * sizeof(T), get_alignment(count));
    if (is_large(count * sizeof(T))) ask_for_huge_pages(memory, count * sizeof(T));
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, std::size_t count) { ::operator delete(memory, get_alignment(count)); }

  template <class U>
  void construct(U* address) {
    ::new (static_cast<void*>(address)) U;
  }
};

template <class T>
using Buffer = std::vector<T, BufferAllocator<T>>;

}  // namespace edml
