"""Hooks for MkDocs."""


def on_page_content(html: str, **_: object) -> str:
    """In a table's code, GitHub needs a bar to be escaped, and MkDocs would show the backslash."""
    return html.replace(r"\|", "|")
