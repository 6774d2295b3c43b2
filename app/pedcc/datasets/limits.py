"""How much one batch may hold."""

from dataclasses import dataclass

from pedcc.errors import TooLarge

# Photos hardly compress and raw scans by tens, so only an archive bomb passes both of these.
FREE_EXPANSION = 256 * 2**20
MOST_EXPANSION = 200


@dataclass
class Allowance:
    """Counts what one batch uses, and raises as soon as it is too much."""

    max_files: int
    max_bytes: int
    max_file_bytes: int
    files: int = 0
    unpacked: int = 0

    def check_files(self, more: int) -> None:
        if self.files + more > self.max_files:
            raise TooLarge(
                f"The upload holds more than {self.max_files:,} files (PEDCC_MAX_TASK_FILES). Send it as several tasks."
            )

    def check_entries(self, entries: int) -> None:
        """Folders and system litter are not files, but there is an end to them too."""
        self.check_files(entries // 4)

    def check_unpacking(self, packed: int, unpacked: int) -> None:
        if unpacked > FREE_EXPANSION + MOST_EXPANSION * packed:
            raise TooLarge(
                f"An archive of {packed:,} bytes unpacks to at least {unpacked:,}, as an archive bomb does. "
                "If these are real images, send them uncompressed."
            )
        if self.unpacked + unpacked > self.max_bytes:
            raise TooLarge(
                f"The upload unpacks to more than {self.max_bytes:,} bytes (PEDCC_MAX_TASK_BYTES). "
                "Send it as several tasks."
            )


def check_file_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"The file has {size:,} bytes; the limit is {limit:,} (PEDCC_MAX_IMAGE_BYTES).")
