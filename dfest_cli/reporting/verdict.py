"""What either gate can say of a change. Tables show these words, and never decide by them."""

from enum import StrEnum


class Verdict(StrEnum):
    BETTER = "better"
    WITHIN_TOLERANCE = "within tolerance"
    TOO_FEW_ROWS = "too few rows to tell"
    NOT_COMPARED = "not compared"
    NEW = "new"
    SLOWER = "slower (advice)"
    FASTER = "faster (advice)"
    WORSE = "worse"
    FAILED = "failed"
    MISSING = "missing"
    INCOMPARABLE = "incomparable"

    @property
    def fails(self) -> bool:
        return self in (Verdict.WORSE, Verdict.FAILED, Verdict.MISSING, Verdict.INCOMPARABLE)
