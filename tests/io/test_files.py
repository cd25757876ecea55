import gzip
import os
import pickle
import shutil
import signal
import stat
import subprocess
import sys
import threading
import zipfile
from contextlib import suppress

import pytest

from pas_gan.io.cache import get_cached_file
from pas_gan.io.errors import InputError
from pas_gan.io.files import read_lines
from pas_gan.io.model_file import ModelFile
from pas_gan.io.output import (
    open_output,
    remove_stale_partials,
    validate_output_path,
    write_atomically,
)
from pas_gan.io.protection import preserve_permissions, protect_outputs, restrict_permissions


def write_output(path, text="new", **options):
    with open_output(path, **options) as output:
        output.write(text)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def default_umask():
    saved_umask = os.umask(0o022)
    yield
    assert os.umask(saved_umask) == 0o022


def test_every_path_of_an_open_descriptor_appends(tmp_path):
    (log := tmp_path / "log").write_text("earlier")
    with open(log, "a") as log_file:
        (tmp_path / "link").symlink_to(f"/dev/fd/{log_file.fileno()}")
        (tmp_path / "second").symlink_to("link")
        write_output(f"/dev/fd/{log_file.fileno()}", " one")
        write_output(tmp_path / "second", " two")
        with write_atomically(tmp_path / "link") as partial_path:
            partial_path.write_text(" three")
    assert log.read_text() == "earlier one two three"


def test_model_is_written_through_a_pipe_without_replacing_it(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    copy = tmp_path / "copy"
    reader = threading.Thread(target=lambda: copy.write_bytes(pipe.read_bytes()), daemon=True)
    reader.start()
    ModelFile("toy", 1, {"size": 3}, {}).save(pipe)
    assert pipe.is_fifo()
    reader.join()
    assert ModelFile.load(copy, "toy", 1).metadata == {"size": 3}


@pytest.mark.parametrize("old_mode", [0o664, 0o600, 0o755])
def test_replaced_file_keeps_its_mode_and_symlink(tmp_path, default_umask, old_mode):
    (path := tmp_path / "out").touch()
    path.chmod(old_mode)
    (tmp_path / "link").symlink_to(path)
    write_output(tmp_path / "link")
    assert (get_mode(path), path.read_text()) == (old_mode, "new")


@pytest.mark.parametrize(
    ("input_mode", "file_mode", "directory_mode"),
    [(0o600, 0o600, 0o700), (0o640, 0o640, 0o750), (0o444, 0o644, 0o755)],
)
def test_outputs_have_no_more_permissions_than_the_input(
    tmp_path, default_umask, input_mode, file_mode, directory_mode
):
    (source := tmp_path / "text").touch(input_mode)
    (tmp_path / "old").touch(0o644)
    with preserve_permissions():
        restrict_permissions([source, None], tmp_path / "new")
        (tmp_path / "directory").mkdir()
        write_output(tmp_path / "new")
        write_output(tmp_path / "old")
    write_output(tmp_path / "named", source_paths=[source])
    write_output(tmp_path / "unrelated")
    modes = [
        get_mode(tmp_path / name) for name in ("new", "old", "named", "directory", "unrelated")
    ]
    assert modes == [file_mode, file_mode, file_mode, directory_mode, 0o644]


@pytest.mark.parametrize(
    ("directory_mode", "output", "expected_mode"),
    [
        (0o700, "public/out", 0o600),
        (0o710, "public/out", 0o640),
        (0o711, "public/out", 0o644),
        (0o700, "private/out", 0o644),  # the directory protects the output too
    ],
)
def test_input_is_as_private_as_its_ancestors(
    tmp_path, default_umask, directory_mode, output, expected_mode
):
    (tmp_path / "private/notes").mkdir(parents=True)
    (tmp_path / "public").mkdir()
    (source := tmp_path / "private/notes/text").touch(0o644)
    (link := tmp_path / "public/link").symlink_to(source)
    (tmp_path / "private").chmod(directory_mode)
    for path in (source, link):
        write_output(tmp_path / output, source_paths=[path])
        assert get_mode(tmp_path / output) == expected_mode
        (tmp_path / output).unlink()


def test_write_protected_file_is_not_replaced(tmp_path, monkeypatch):
    (path := tmp_path / "gold").touch(0o444)
    # The superuser may write to anything.
    monkeypatch.setattr(os, "access", lambda path, _: os.stat(path).st_mode & stat.S_IWUSR)
    with pytest.raises(InputError, match="gold: is write-protected"):
        write_output(path)
    monkeypatch.setattr(os, "access", lambda path, _: False)
    assert validate_output_path(os.devnull).is_char_device()


def test_protected_output_cannot_be_read_through_a_hard_link(tmp_path):
    (gold := tmp_path / "gold").write_text("gold")
    os.link(gold, tmp_path / "other")
    with (
        protect_outputs(gold),
        pytest.raises(InputError, match="other: is both an input and the out"),
    ):
        with suppress(Exception):
            shutil.copy(tmp_path / "other", tmp_path / "copy")
        write_output(gold)
    assert gold.read_text() == "gold"
    with protect_outputs(gold):
        write_output(gold)
        assert gold.read_text() == "new"


def test_only_stale_partial_files_are_removed(tmp_path):
    program = (
        "import os, sys; from pas_gan.io.output import open_output\n"
        "with open_output(sys.argv[1]), open_output(sys.argv[2]): os.kill(os.getpid(), 9)"
    )
    (tmp_path / "stage").mkdir()
    killed = subprocess.run([sys.executable, "-c", program, tmp_path / "a", tmp_path / "stage/b"])
    assert killed.returncode == -signal.SIGKILL
    assert len(list(tmp_path.rglob("*.partial"))) == 2
    with open_output(tmp_path / "a") as open_writer:
        write_output(tmp_path / "a", "meanwhile")
        assert len(list(tmp_path.glob("*.partial"))) == 1
        remove_stale_partials(tmp_path)
        open_writer.write("last")
    assert (tmp_path / "a").read_text() == "last"
    assert list(tmp_path.rglob("*.partial")) == []


def test_gzip_output_is_reproducible_for_any_suffix_case_and_name_length(tmp_path):
    paths = [tmp_path / "X.TXT.GZ", tmp_path / f"{'長' * 84}.gz"]
    for path in paths:
        write_output(path, "雪\n")
        assert list(read_lines(path)) == ["雪"]
    assert gzip.decompress(paths[0].read_bytes()) == "雪\n".encode()
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_binary_codec_is_an_unknown_encoding():
    with pytest.raises(InputError, match="unknown encoding 'base64'"):
        list(read_lines(__file__, "base64"))


def test_windows_superset_of_an_encoding_is_suggested(tmp_path):
    (tmp_path / "a").write_text("①髙橋", "cp932")
    with pytest.raises(InputError, match="what Windows calls shift_jis is cp932"):
        list(read_lines(tmp_path / "a", "shift_jis"))


def test_cached_file_is_rewritten_only_for_new_content_or_settings(tmp_path):
    writes = []

    def read_cached(content, settings):
        (source := tmp_path / "source").write_text(content)

        def write_file(path):
            writes.append(path.write_text(f"{content}{settings}"))

        return get_cached_file(
            tmp_path / "cache", [source], settings, ".txt", write_file
        ).read_text()

    assert [read_cached("a", 1), read_cached("b", 1), read_cached("a", 2), read_cached("a", 1)] == [
        "a1",
        "b1",
        "a2",
        "a1",
    ]
    assert len(writes) == 3


def test_newer_format_version_is_reported_before_arrays_are_read(tmp_path):
    ModelFile("toy", 2, {}, {}).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model", "a") as archive:
        archive.writestr("notes.txt", "no array")
    with pytest.raises(InputError, match="has format version 2"):
        ModelFile.load(tmp_path / "model", "toy", 1)


def test_missing_key_is_reported_after_pickling(tmp_path):
    ModelFile("toy", 1, {}, {}).save(tmp_path / "model")
    model = pickle.loads(pickle.dumps(ModelFile.load(tmp_path / "model", "toy", 1)))
    for items, item_type in [(model.metadata, "metadata key"), (model.arrays, "array")]:
        with pytest.raises(InputError, match=f"model: .* lacks the {item_type} 'size'"):
            items["size"]
