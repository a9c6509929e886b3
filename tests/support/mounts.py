"""File systems that are small or read-only, even for root."""
import contextlib

from support.product import need, run


@contextlib.contextmanager
def small_disk(path, size):
    path.mkdir(exist_ok=True)
    mounted = run("mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", path, status=None)
    need(mounted.returncode == 0, "mounting a tmpfs needs root")
    try:
        yield
    finally:
        run("umount", "--lazy", path)
