"""The rows of the table in docs/performance.md."""
from dataclasses import dataclass
from typing import Optional

HEADING = "| Figure | rankskew | EZTrace | Ratio | Target | Met |\n|---|---|---|---|---|---|"


def shown(value, unit):
    digits = 0 if abs(value) >= 20 else 1 if abs(value) >= 1 else 2
    return f"{value:,.{digits}f}{'' if unit == '%' else ' '}{unit}"


@dataclass
class Figure:
    name: str
    unit: str
    ours: float
    peer: Optional[float] = None
    most: Optional[float] = None
    most_ratio: Optional[float] = None
    noise: float = 0  # how far a 95% confidence interval reaches

    def target(self):
        if self.most_ratio is not None:
            return f"ratio {self.most_ratio}"
        return "" if self.most is None else f"{self.most} {self.unit}".replace(" %", "%")

    def verdict(self):
        most = self.most if self.most_ratio is None else self.most_ratio * self.peer
        if most is None:
            return ""
        if self.ours + self.noise <= most:
            return "yes"
        return "**no**" if self.ours - self.noise > most else "within noise"

    def __str__(self):
        ours = shown(self.ours, self.unit)
        if self.noise:
            ours += f" ± {shown(self.noise, self.unit)}"
        peer = "" if self.peer is None else shown(self.peer, self.unit)
        ratio = f"{self.ours / self.peer:.2f}" if (self.peer or 0) > 0 else ""
        cells = (self.name, ours, peer, ratio, self.target(), self.verdict())
        return "|" + "|".join(f" {cell} " if cell else " " for cell in cells) + "|"
