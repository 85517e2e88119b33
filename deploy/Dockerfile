# Build from the root of the repository:  docker build -f deploy/Dockerfile -t placewalk .
FROM python:3.12-slim

# Compiled kernels are kept by CPU model. Naming one that every recent server can run keeps those compiled here valid
# wherever the image runs. On ARM, pass --build-arg CPU=generic.
ARG CPU=x86-64-v3
ENV NUMBA_CPU_NAME=$CPU NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/opt/placewalk/kernels

COPY pyproject.toml README.md LICENSE /opt/placewalk/source/
COPY src /opt/placewalk/source/src
COPY deploy/compile_kernels.py /opt/placewalk/
RUN pip install --no-cache-dir "/opt/placewalk/source[serve]" \
    && python /opt/placewalk/compile_kernels.py \
    && useradd --uid 1000 --create-home placewalk \
    && install --directory --owner placewalk /models

USER placewalk
WORKDIR /models
EXPOSE 8000
HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["placewalk"]
CMD ["serve", "city.placewalk", "--host", "0.0.0.0"]
