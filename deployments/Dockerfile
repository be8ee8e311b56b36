# From the repository's root:
#   docker build -f deployments/Dockerfile --target cpu -t matteflow .
#   docker build -f deployments/Dockerfile --target cuda -t matteflow:cuda .

FROM python:3.14-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ffmpeg fonts-dejavu-core g++ \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home matteflow
ENV PIP_NO_CACHE_DIR=1 DO_NOT_TRACK=1
WORKDIR /home/matteflow
CMD ["matteflow", "--help"]

# PyTorch's default Linux wheels bring CUDA with them; the host needs only NVIDIA's driver and toolkit.
FROM base AS cuda
RUN pip install "torch>=2.11,<3"
RUN --mount=target=/source,rw pip install "/source[dask]"
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER matteflow

FROM base AS cpu
RUN pip install uv && uv pip install --system --no-cache --torch-backend cpu "torch>=2.11,<3"
RUN --mount=target=/source,rw pip install "/source[dask]"
USER matteflow
