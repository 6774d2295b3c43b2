"""`pedcc export`."""

from pathlib import Path
from typing import Annotated

import typer

from pedcc.cli.options import Collection, connect
from pedcc.cli.output import plain


def export(file: Annotated[Path, typer.Argument(dir_okay=False)], collection: Collection = "default") -> None:
    """Write the present version as one ONNX file, which answers with no server."""
    if file.suffix.lower() != ".onnx":
        raise typer.BadParameter("Give a name that ends in .onnx.")
    connect(collection).export(file)
    print(plain(f"Wrote {file}, {file.stat().st_size / 1e6:.1f} MB."))
