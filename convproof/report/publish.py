"""From a document to its files."""

from convproof.report import markdown
from convproof.report.document import Document, Figure
from convproof.report.folder import Content


def document_files(document: Document, stem: str = "report") -> dict[str, Content]:
    """The document in every format, with its figures, by path relative to the output folder."""
    files: dict[str, Content] = {f"{stem}.md": markdown.render(document)}
    for block in document.blocks:
        if isinstance(block, Figure):
            files[f"figures/{block.name}.png"] = block.png
            files[f"figures/{block.name}.pdf"] = block.pdf
    return files
