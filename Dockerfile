FROM python:3.11-slim-bookworm AS build

RUN python -m venv /opt/medley
WORKDIR /source
# Dependencies first, so that a change to Medley reuses their layer.
COPY requirements.lock ./
RUN /opt/medley/bin/pip install --no-cache-dir --requirement requirements.lock
COPY . .
RUN /opt/medley/bin/pip install --no-cache-dir --no-deps .


FROM python:3.11-slim-bookworm

COPY --from=build /opt/medley /opt/medley
RUN useradd --uid 10001 --no-create-home medley \
    && install --directory --owner medley --mode 700 /var/lib/medley \
    && install --directory --owner medley --mode 755 /var/cache/medley
USER 10001
WORKDIR /var/lib/medley
ENV PATH=/opt/medley/bin:$PATH \
    MEDLEY_DATA_DIR=/var/lib/medley \
    NUMBA_CACHE_DIR=/var/cache/medley

# Kernels are compiled for the processor that builds the image, and another model of processor compiles its
# own on first use. The cache is readable by all, so that another user can start from a copy.
RUN medley compile

VOLUME /var/lib/medley
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/ready'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["medley"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
