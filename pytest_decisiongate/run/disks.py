"""What kind of disk a file is on."""

import re
from pathlib import Path

import psutil

_NETWORK = re.compile(r"nfs|cifs|smb|afp|dav|sshfs|9p|lustre|gpfs|beegfs|ceph|gluster")


def is_on_network(file: Path) -> bool:
    file = file.resolve()
    above = [each for each in psutil.disk_partitions(True) if file.is_relative_to(each.mountpoint)]
    # Of two mounts at one place, the later hides the earlier.
    disk = max(reversed(above), key=lambda each: len(each.mountpoint), default=None)
    # Windows resolves a mapped drive to its share, which is under none of the partitions.
    return bool(_NETWORK.search(disk.fstype)) if disk else file.drive.startswith("\\\\")
