"""From a document to its files."""

from convproof.report.formats import html, latex, markdown
from convproof.report.formats.document import Document, Figure, Table
from convproof.report.output.staging import Content, deferred


def document_files(document: Document, stem: str = "report") -> dict[str, Content]:
    """The document in every format, with its figures, by path relative to the output folder.

    Those that wait for a figure come last.
    """
    files: dict[str, Content] = {f"{stem}.md": markdown.render(document)}
    for block in document.blocks:
        if isinstance(block, Table) and block.name:
            files[f"tables/{block.name}.tex"] = latex.render(block)
    for block in document.blocks:
        if isinstance(block, Figure):
            files |= _figure_files(block)
    return files | {f"{stem}.html": deferred(lambda: html.render(document))}


def _figure_files(figure: Figure) -> dict[str, Content]:
    return {
        f"figures/{figure.name}.png": deferred(lambda: figure.images().png),
        f"figures/{figure.name}.pdf": deferred(lambda: figure.images().pdf),
    }
