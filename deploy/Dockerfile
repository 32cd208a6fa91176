# From the repository's root:
#   docker build -f deploy/Dockerfile -t songpost .
#   docker build -f deploy/Dockerfile -t songpost:cuda --build-arg EXTRAS='[cuda]' .
# The CUDA image gets NVIDIA's libraries from pip, and the driver from `docker run --gpus all`.
FROM python:3.14-slim
ARG EXTRAS=
RUN apt-get update && apt-get install -y --no-install-recommends libportaudio2 && rm -rf /var/lib/apt/lists/*
RUN --mount=type=bind,target=/source pip install --no-cache-dir "/source${EXTRAS}"
RUN useradd --uid 1883 --groups audio --home-dir /data --create-home songpost
USER songpost
# Pulled models go under the home folder, and so into the volume.
ENV HOME=/data NVIDIA_DRIVER_CAPABILITIES=compute,utility
VOLUME /data
ENTRYPOINT ["songpost"]
CMD ["run", "--data-dir", "/data"]
