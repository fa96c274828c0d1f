"""Cases whose bound the product does not meet yet."""

import pytest


def missed_case(*values, measured):
    """Parameters for which an assertion must fail, so that meeting the bound removes the mark."""
    mark = pytest.mark.xfail(strict=True, raises=AssertionError, reason=f"measured: {measured}")
    return pytest.param(*values, marks=mark)
