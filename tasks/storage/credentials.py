"""S3 credentials kept in Prefect, so that a run's parameters hold only their name."""

from typing import Any, cast

from prefect.blocks.core import Block
from pydantic import Field, SecretStr

from tasks.storage.place import StorageError


class MatteflowS3(Block):
    """A login to any S3 server. Give this block's name to a run as `credentials`."""

    _block_type_name = "Matteflow S3"
    _block_type_slug = "matteflow-s3"

    access_key_id: SecretStr
    secret_access_key: SecretStr
    endpoint_url: str = Field(default="", description="Empty for AWS.")
    region: str = Field(default="", description="Empty for the default.")


def load_login(name: str) -> dict[str, Any]:
    """The named block, as arguments for s3fs."""
    try:
        block = cast(MatteflowS3, MatteflowS3.load(name))
    except ValueError:
        raise StorageError(f"Prefect has no 'Matteflow S3' block named {name!r}") from None
    return {
        "key": block.access_key_id.get_secret_value(),
        "secret": block.secret_access_key.get_secret_value(),
        "endpoint_url": block.endpoint_url or None,
        "client_kwargs": {"region_name": block.region} if block.region else {},
    }
