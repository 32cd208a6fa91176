"""Which labels an archive can take as species."""

import re

from monitor.models.labels import Label
from monitor.models.written_names import is_scientific

_BINOMIAL = re.compile(r"[A-Z][a-z]+( [a-z-]{2,}){1,2}")


def is_taxon(label: Label) -> bool:
    """A bird, or another animal with two names. A sound, such as `Car noise`, has only one."""
    name = label.scientific_name
    return bool(_BINOMIAL.fullmatch(name)) and (label.common_name != name or is_scientific(name))
