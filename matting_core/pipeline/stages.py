"""Which options each stage of a render can do without. One that is in neither list decides every stage."""

from matting_core.settings import COMPOSITE_OPTIONS

AFTER_MATTING = (
    *("background", "background_transfer", "outputs", "exr_layers", "start_frame"),
    *("clip_black", "clip_white", "choke", "feather", "shadows", "keep", "garbage"),
    *COMPOSITE_OPTIONS,
)
AFTER_ANALYSIS = ("despill", "clean_plate")
