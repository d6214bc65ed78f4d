ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS base
RUN useradd --uid 10001 --create-home ucc \
    && install -d -o ucc -m 700 /state /demo /var/cache/numba \
    && python3 -m venv /opt/ucc
# Numba would cache its kernels beside the code, where only root can write.
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 NUMBA_CACHE_DIR=/var/cache/numba
COPY constraints.txt pyproject.toml README.md LICENSE /src/
COPY model /src/model
COPY trainer /src/trainer
COPY service /src/service
COPY ucc /src/ucc
RUN /opt/ucc/bin/pip install --constraint /src/constraints.txt '/src[postgres]' \
    && find /opt/ucc/lib/*/site-packages/scipy -name tests -type d -prune -exec rm -r {} +
COPY docker/ucc docker/train /usr/local/bin/
WORKDIR /home/ucc

FROM base AS api
USER ucc
EXPOSE 8000
# A new container compiles its kernels before it answers.
HEALTHCHECK --start-period=120s --interval=10s --timeout=5s CMD ["python3", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
CMD ["ucc", "serve", "--host", "0.0.0.0"]

FROM base AS trainer
# The CPU build is a tenth of the size. The GPU override leaves this empty, for PyPI's CUDA build.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
COPY tools/install_cpu_torch.py /src/
RUN /opt/ucc/bin/python /src/install_cpu_torch.py --constraint /src/constraints.txt \
    && /opt/ucc/bin/pip install --constraint /src/constraints.txt '/src[train]'
USER ucc
HEALTHCHECK --interval=60s --timeout=30s CMD ["ucc", "models"]
CMD ["train"]
