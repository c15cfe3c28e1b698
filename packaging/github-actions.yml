# An example for your own repository: save it as .github/workflows/image.yml, beside a committed recipe.json and
# recipe.lock.json. Set the repository variable CUDABOX_REPOSITORY to the OWNER/NAME that you take cudabox from.
name: image

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  packages: write

jobs:
  image:
    runs-on: ubuntu-24.04 # needs no GPU: the build audits the image, and fails if it would break on the target
    steps:
      - uses: actions/checkout@v4

      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.CUDABOX_REPOSITORY }}
          path: .cudabox

      - uses: actions/cache@v4
        with:
          path: ~/.cache/cudabox/downloads
          key: cudabox-${{ hashFiles('recipe.lock.json') }}
          restore-keys: cudabox-

      - name: Install cudabox # built on Debian, since this Ubuntu has neither GCC 16 nor Clang 22
        working-directory: .cudabox
        run: |
          docker run --rm -v "$PWD:/src" -w /src debian:12 sh -c 'scripts/install && make static'
          sudo install build/static/cudabox /usr/local/bin/

      # Only recipes with `apt`, `run` or a source build need user namespaces, which Ubuntu restricts.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0

      - run: cudabox build recipe.json --locked --format oci -o out/image

      - name: Push
        if: github.event_name == 'push'
        env:
          TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          cudabox push out/image "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$GITHUB_SHA"

      # With ssh access to a GPU server, this proves the image there:
      # - run: cudabox check out/image --on gpu1 --junit report.xml
