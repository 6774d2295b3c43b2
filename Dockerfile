# The default image has no CUDA libraries. For a GPU: docker build --build-arg TORCH=cuda .
ARG TORCH=cpu

FROM python:3.14-slim AS environment
RUN python -m venv /opt/pedcc
ENV PATH=/opt/pedcc/bin:$PATH PIP_NO_CACHE_DIR=1
COPY requirements/main.lock /main.lock

FROM environment AS cpu
RUN grep -E '^torch(vision)?==' /main.lock > /torch.lock \
    && grep -vE '^(torch==|torchvision==|nvidia-|cuda-|triton==)' /main.lock > /rest.lock \
    && pip install --no-deps --requirement /torch.lock --index-url https://download.pytorch.org/whl/cpu \
    && pip install --no-deps --requirement /rest.lock

FROM environment AS cuda
RUN pip install --no-deps --requirement /main.lock

FROM ${TORCH} AS installed
COPY . /source
RUN pip install --no-deps /source

FROM python:3.14-slim
RUN useradd --uid 10001 --create-home pedcc && install --directory --owner pedcc /data /store /cache
COPY --from=installed /opt/pedcc /opt/pedcc
ENV PATH=/opt/pedcc/bin:$PATH PEDCC_DATA_DIR=/data PEDCC_CACHE_DIR=/cache HF_HOME=/cache/hub
USER 10001
WORKDIR /data
# The default encoder is part of the image, so a container starts with no network.
RUN python -c "import pedcc.services.backend as b, pedcc.settings as s; b.encoders_for(s.Settings()).prepare()"
EXPOSE 8000
HEALTHCHECK --interval=10s --start-period=60s \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
CMD ["pedcc", "serve", "--host", "0.0.0.0"]
