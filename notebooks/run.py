"""Run the notebooks. An error or a warning in any cell is a failure.

The results go to reports/notebooks/, and the stored notebooks stay as they are unless you pass --write.
"""

import argparse
import base64
import io
import sys
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from PIL import Image

FOLDER = Path(__file__).resolve().parent
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def run(path: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(notebook, timeout=900, record_timing=False, coalesce_streams=True)
    client.execute(cwd=FOLDER, transport_encryption="auto")
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if keep(output, path)]
            for output in cell.outputs:
                shrink(output.get("data", {}))
    return notebook


def keep(output: nbformat.NotebookNode, path: Path) -> bool:
    """Standard error holds progress bars and paths of this machine, so it is checked and dropped."""
    if output.get("name") != "stderr":
        return True
    if "Warning:" in output.text:
        sys.exit(f"{path.name} warned:\n{output.text}")
    return False


def shrink(data: dict[str, str]) -> None:
    """Give an image a palette, and keep a table in one form only."""
    if "image/png" in data:
        image, small = Image.open(io.BytesIO(base64.b64decode(data["image/png"]))), io.BytesIO()
        image.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE).save(small, "png", optimize=True)
        data["image/png"] = base64.b64encode(small.getvalue()).decode()
    if "text/html" in data:
        data.pop("text/plain", None)


def main() -> None:
    stored = {path.stem: path for path in sorted(FOLDER.glob("*.ipynb"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"any of {', '.join(stored)}; by default all"
    )
    parser.add_argument("--write", action="store_true", help="store the new outputs in the notebooks")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(stored):
        parser.error(f"there is no notebook {unknown.pop()!r}: choose from {', '.join(stored)}")
    folder = FOLDER if arguments.write else FOLDER.parent / "reports" / "notebooks"
    folder.mkdir(parents=True, exist_ok=True)
    for name in arguments.names or stored:
        start, target = time.perf_counter(), folder / stored[name].name
        nbformat.write(run(stored[name]), target)
        print(f"{target.relative_to(FOLDER.parent)}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
