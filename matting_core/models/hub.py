"""Pretrained models from Hugging Face."""

from pathlib import Path

from matting_core.errors import Unavailable

FILES = ["config.json", "model.safetensors"]


def model_folder(name: str, remedy: str) -> Path:
    """The model's folder in the Hugging Face cache. If missing, it is downloaded with a progress bar."""
    from huggingface_hub import snapshot_download  # fine-tuning runs on machines that lack it
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    for cached in (True, False):
        try:
            folder = Path(snapshot_download(name, allow_patterns=FILES, local_files_only=cached))
        except (LocalEntryNotFoundError, HfHubHTTPError, OSError):
            continue
        if all((folder / file).is_file() for file in FILES):
            return folder
    raise Unavailable(f"{name} could not be downloaded from Hugging Face: {remedy}")
