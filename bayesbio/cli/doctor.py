from .options import Json, print_json


def command(*, as_json: Json = False) -> None:
    """Show what is installed, what is missing and where the cache is."""
    from ..api import calls
    from ..report.terminal import paragraph

    found = calls.doctor()
    if as_json:
        print_json(found)
        return
    print(f"Python {found['python']} on {found['system']}, {found['cores']} cores\n")
    for name, backend in found["backends"].items():
        print(paragraph(f"{name:8} {'ok' if backend['usable'] else 'MISSING':8} {backend['status']}"))
    print(f"\nCache: {found['cache']['folder']} ({found['cache']['bytes'] / 1e6:,.0f} MB)")
    print("Delete that folder to clear it, or set BAYESBIO_CACHE to move it.")
