"""The colour palette of the groups, in the report and on the review page."""

UNGROUPED_COLOR = "#b4bcc8"
_PALETTE = (
    *("#2f6fde", "#e8762c", "#1f9d6b", "#c9407f", "#8257d6", "#c29a0a"),
    *("#17a2b8", "#d23b3b", "#7a9a1f", "#8c5a3c", "#5c6f82", "#e07bc0"),
)


def get_group_color(index: int) -> str:
    """Return the CSS colour of group `index`. Beyond the palette, hue steps by the golden angle."""
    if index < len(_PALETTE):
        return _PALETTE[index]
    return f"hsl({index * 137.5 % 360:.0f},62%,{36 + index % 3 * 11}%)"
