# build.sh runs nfpm beside the tree and the scripts that it has made.
name: gpud
arch: ${ARCH}
version: ${VERSION}
version_schema: none
release: 1
section: admin
priority: optional
maintainer: Gpud maintainers <maintainers@users.noreply.gpud.example>
description: |-
  Self-tests and health checks for NVIDIA GPUs
  gpud tests every NVIDIA GPU in a machine for wrong results, and names the
  faulty part. As a daemon it keeps watching them. It needs only the driver.

# /var/lib/gpud is not listed: leptonai/gpud keeps its state there too.
contents:
  - {src: tree/bin/gpud, dst: /usr/bin/gpud}
  - {dst: /etc/gpud, type: dir}
  - {src: tree/etc/gpud/gpud.toml, dst: /etc/gpud/gpud.toml, type: config|noreplace}
  - {src: tree/lib/systemd/system/*, dst: /usr/lib/systemd/system/}
  - {src: tree/lib/tmpfiles.d/gpud.conf, dst: /usr/lib/tmpfiles.d/gpud.conf}
  - {src: tree/share/man/man1/gpud.1.gz, dst: /usr/share/man/man1/gpud.1.gz}
  - {src: tree/share/bash-completion/completions/gpud, dst: /usr/share/bash-completion/completions/gpud}
  - {src: tree/share/zsh/site-functions/_gpud, dst: /usr/share/zsh/vendor-completions/_gpud, packager: deb}
  - {src: tree/share/zsh/site-functions/_gpud, dst: /usr/share/zsh/site-functions/_gpud, packager: rpm}
  - {src: tree/share/fish/vendor_completions.d/gpud.fish, dst: /usr/share/fish/vendor_completions.d/gpud.fish}
  - {src: tree/share/doc/gpud, dst: /usr/share/doc/gpud, type: tree}
  # Not under doc, which slim images tell dpkg to leave out.
  - {src: tree/share/licenses/gpud, dst: /usr/share/licenses/gpud, type: tree}
  - {src: tree/share/gpud, dst: /usr/share/gpud, type: tree}

rpm:
  buildhost: localhost

# The driver is no dependency: it has many packages' names, and often none.
overrides:
  deb:
    depends: [libc6 (>= 2.28)]
    scripts:
      preinstall: scripts/preinst
      postinstall: scripts/postinst
      preremove: scripts/prerm
      postremove: scripts/postrm
  rpm:
    depends: [glibc >= 2.28, /bin/sh, coreutils, grep]
    scripts:
      preinstall: scripts/pre
      postinstall: scripts/post
      preremove: scripts/preun
