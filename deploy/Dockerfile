# From the repository's root: docker build -f deploy/Dockerfile -t seatrial .
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY src src
RUN python -m venv /opt/seatrial && /opt/seatrial/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
COPY --from=build /opt/seatrial /opt/seatrial
ENV PATH=/opt/seatrial/bin:$PATH
USER 65532:65532
ENTRYPOINT ["seatrial"]
