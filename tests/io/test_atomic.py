"""Atomic file replacement."""

import os
import stat

import pytest

import edml
from edml.io.atomic import replace_atomically


def test_failed_write_keeps_the_previous_file_and_removes_the_temporary_file(tmp_path):
    target = tmp_path / "out"
    target.write_text("earlier")

    def write_and_interrupt():
        with replace_atomically(target) as temporary_path:
            temporary_path.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt()
    assert target.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [target]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")
def test_permissions_and_symlinks_are_preserved(tmp_path):
    target, link = tmp_path / "out", tmp_path / "link"
    target.write_text("earlier")
    target.chmod(0o600)
    link.symlink_to(target)
    with replace_atomically(link) as temporary_path:
        assert stat.S_IMODE(temporary_path.stat().st_mode) == 0o600
        temporary_path.write_text("later")
    assert link.is_symlink()
    assert target.read_text() == "later"


def test_read_only_file_raises_permission_error(tmp_path):
    target = tmp_path / "out"
    target.write_text("earlier")
    target.chmod(0o444)
    with pytest.raises(PermissionError, match=r"cannot write .*out"), replace_atomically(target):
        pass
    with pytest.raises(PermissionError):
        edml.KMeans(1).fit([[1.0], [2.0]]).save(target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_dangling_symlink_is_followed(tmp_path):
    (tmp_path / "link").symlink_to("out")
    with replace_atomically(tmp_path / "link") as temporary_path:
        temporary_path.write_text("later")
    assert (tmp_path / "out").read_text() == "later"


def test_model_can_be_saved_to_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    read_descriptor = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    edml.KMeans(1).fit([[1.0], [2.0]]).save(tmp_path / "pipe")
    (tmp_path / "copy").write_bytes(os.read(read_descriptor, 1 << 16))
    os.close(read_descriptor)
    assert (tmp_path / "pipe").is_fifo()
    assert edml.load(tmp_path / "copy").predict([[3.0]]) == [0]


@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_descriptor_path_is_written_at_its_current_offset(tmp_path, mode):
    with (tmp_path / "log").open(mode, buffering=0) as log:
        log.write(b"before ")
        (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
        with replace_atomically(tmp_path / "link") as temporary_path:
            temporary_path.write_text("rows")
        log.write(b" after")
    assert (tmp_path / "log").read_text() == "before rows after"
