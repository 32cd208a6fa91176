"""The coordinates that leave in an export: rounded, unless the user asks for exact ones."""

from collections.abc import Mapping
from dataclasses import dataclass

from monitor.common.errors import UsageError
from monitor.common.place import Place
from monitor.store.site_map import Site

DECIMALS = 2
UNCERTAINTY_M = 800  # half the diagonal of such a square, at the equator


@dataclass(frozen=True)
class Places:
    given: Mapping[str, Place]  # by site, in place of what the store has
    are_exact: bool

    @property
    def precision(self) -> float | None:
        """In degrees."""
        return None if self.are_exact else 10.0**-DECIMALS

    @property
    def uncertainty_m(self) -> int | None:
        """That the rounding adds."""
        return None if self.are_exact else UNCERTAINTY_M

    def of(self, site: Site) -> Place | None:
        place = self.given.get(site.name, site.place)
        if place is None or self.are_exact:
            return place
        return Place(round(place.latitude, DECIMALS), round(place.longitude, DECIMALS))

    def coordinates(self, site: Site) -> tuple[float | None, float | None]:
        place = self.of(site)
        return (place.latitude, place.longitude) if place else (None, None)

    def needed(self, site: Site, by: str) -> Place:
        place = self.of(site)
        if place is None:
            raise UsageError(
                f"{by} needs the place of {site.name}; give a site table as --sites, "
                "or one --site with --latitude and --longitude"
            )
        return place
