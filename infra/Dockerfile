# One image for both servers and the worker, so that all have the locked versions.
FROM python:3.11.13-slim-bookworm AS base

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PYTHONUNBUFFERED=1 DO_NOT_TRACK=1
RUN apt-get update && apt-get install --yes --no-install-recommends curl git \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 peerscope \
    && install -d -o peerscope -g peerscope /data/workspace /data/prefect /data/mlflow
COPY pyproject.toml README.md LICENSE /opt/peerscope/
COPY requirements /opt/peerscope/requirements
COPY src /opt/peerscope/src
RUN pip install --constraint /opt/peerscope/requirements/dev.txt "/opt/peerscope[services,embeddings]"
USER peerscope
WORKDIR /home/peerscope

# torch brings CUDA's libraries, and Triton needs a compiler for the loss of pre-training.
FROM base AS gpu
USER root
RUN apt-get update && apt-get install --yes --no-install-recommends g++ \
    && rm -rf /var/lib/apt/lists/* \
    && pip install --constraint /opt/peerscope/requirements/dev.txt "/opt/peerscope[train]"
USER peerscope
