"""`bayesbio doctor`: what is installed."""

from .options import Json, print_json


def command(*, as_json: Json = False) -> None:
    """Show what is installed, what is missing and where the cache is."""
    from ..api import calls
    from ..report.terminal import paragraph

    installation = calls.doctor()
    if as_json:
        print_json(installation)
        return
    print(f"Python {installation['python']} on {installation['system']}, {installation['cores']} cores\n")
    for name, backend in installation["backends"].items():
        print(paragraph(f"{name:8} {'ok' if backend['usable'] else 'MISSING':8} {backend['status']}"))
    print(f"\nCache: {installation['cache']['folder']} ({installation['cache']['bytes'] / 1e6:,.0f} MB)")
    print("Delete that folder to clear it, or set BAYESBIO_CACHE to move it.")
