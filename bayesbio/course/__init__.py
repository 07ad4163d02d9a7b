"""What the course's notebooks need beside the public calls: `check("1.1", 0.47)`, and a case's rows as a table."""

from .checking import Verdict, check
from .tables import table

__all__ = ["Verdict", "check", "table"]
