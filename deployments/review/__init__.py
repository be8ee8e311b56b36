"""The review page: watch a result, fix it and approve it. It is served beside Prefect's UI."""
