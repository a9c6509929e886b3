"""The samples of each released format, which tests/jobs/test_formats.py describes."""
import lzma
import shutil

from support.product import SOURCE


def samples(version):
    return SOURCE / "tests" / f"format{version}"


def unpack(step, directory, *left_out, version=1):
    shutil.copytree(samples(version) / step, directory / step,
                    ignore=shutil.ignore_patterns(*left_out))
    for path in list(directory.rglob("*.xz")):
        path.with_suffix("").write_bytes(lzma.decompress(path.read_bytes()))
        path.unlink()
    return directory
