FROM python:3.11-slim

RUN pip install --no-cache-dir uv
WORKDIR /app
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-cache --compile-bytecode --no-default-groups --no-install-project
COPY README.md ./
COPY genetempo genetempo
RUN uv sync --frozen --no-cache --compile-bytecode --no-default-groups --no-editable

RUN useradd --create-home genetempo && install -d -o genetempo /data
USER genetempo
ENV PATH=/app/.venv/bin:$PATH GENETEMPO_DATA_DIR=/data NUMBA_CACHE_DIR=/data/kernels
EXPOSE 8000
CMD ["genetempo", "serve", "--host", "0.0.0.0"]
