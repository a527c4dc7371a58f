// An allocator that requests transparent huge pages for large arrays.
#pragma once

#include <cstddef>
#include <memory>

namespace edml {

/// The size of a huge page, in bytes.
inline constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Returns true if an array of this size benefits from huge pages, which reduce page faults.
constexpr bool is_large(std::size_t bytes) { return bytes >= 2 * huge_page; }

/// Advises the kernel to back the range with huge pages. Some systems ignore the hint.
void ask_for_huge_pages(void* memory, std::size_t bytes);

template <class T>
struct HugePageAllocator {
  using value_type = T;

  HugePageAllocator() = default;
  template <class U>
  HugePageAllocator(const HugePageAllocator<U>& /*other*/) {}
  bool operator==(const HugePageAllocator&) const = default;

  T* allocate(std::size_t count) {
    T* memory = std::allocator<T>().allocate(count);
    if (is_large(count * sizeof(T))) ask_for_huge_pages(memory, count * sizeof(T));
    return memory;
  }
  void deallocate(T* memory, std::size_t count) { std::allocator<T>().deallocate(memory, count); }
};

}  // namespace edml
