"""A replay's offline report, and the frame and chart kit that every offline page shares.

All HTML is in the templates under assets/. Nothing here builds markup from strings or works out a run's figures.
"""

from pathlib import Path

ASSETS = Path(__file__).parent / "assets"
"""The templates, styles and scripts. The web page loads those in kit/ too."""
