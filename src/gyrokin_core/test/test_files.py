import pytest

from gyrokin_core.errors import InputError
from gyrokin_core.io.atomic import atomic_path, refuse_overwriting
from gyrokin_core.io.text import read_text


def write_and_fail(target):
    with atomic_path(target) as path:
        path.write_text("half")
        raise KeyboardInterrupt


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "out.csv"
    target.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_and_fail(target)
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_a_folder_is_never_replaced(tmp_path):
    with pytest.raises(InputError, match="existing folder"):
        write_and_fail(tmp_path)


def test_an_input_is_recognised_under_another_name_and_inside_a_folder(tmp_path):
    (tmp_path / "log.csv").write_text("data")
    (tmp_path / "alias.csv").symlink_to("log.csv")
    for source in (tmp_path / "log.csv", tmp_path):
        with pytest.raises(InputError, match="overwrite the input"):
            refuse_overwriting(tmp_path / "alias.csv", [source])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    text = "field [µT]\n90°\n"
    (tmp_path / "log").write_text(text, encoding=encoding, newline=newline)
    assert read_text(tmp_path / "log", 100) == text


@pytest.mark.parametrize(
    ("content", "cause"), [(bytes(range(256)), "not a text file"), (b"x" * 101, "limit of 100")]
)
def test_binary_and_oversized_files_are_refused_by_name(tmp_path, content, cause):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match=f"log: .*{cause}"):
        read_text(tmp_path / "log", 100)
