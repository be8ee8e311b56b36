"""Pretrained models from Hugging Face."""

from pathlib import Path

from matting_core.errors import Unavailable

FILES = ["config.json", "model.safetensors"]
LONGEST_TIMEOUT = 86_400  # seconds. Users of mirrors set decades, which overflows the HTTP client's timer


def model_folder(name: str, remedy: str) -> Path:
    """The model's folder in the Hugging Face cache. If missing, it is downloaded with a progress bar."""
    from huggingface_hub import constants, snapshot_download  # fine-tuning runs on machines that lack it
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)
    for cached in (True, False):
        try:
            folder = Path(snapshot_download(name, allow_patterns=FILES, local_files_only=cached))
        except (LocalEntryNotFoundError, HfHubHTTPError, OSError):
            continue
        if all((folder / file).is_file() for file in FILES):
            return folder
    raise Unavailable(f"{name} could not be downloaded from Hugging Face: {remedy}")
