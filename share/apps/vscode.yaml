version: 1
title: VS Code
about: An editor with a terminal and a debugger, through code-server.
modules: code-server
gpus: 1
fields:
  folder: {label: Folder to open, default: ~/, folder: true}
run: |
  # Extensions hold programs, so each architecture has its own.
  data=$HOME/.local/share/code-server/$TARN_ARCH
  mkdir -p "$data/User"
  [ -e "$data/User/settings.json" ] ||
      echo '{"chat.disableAIFeatures": true, "remote.autoForwardPorts": false,
          "workbench.startupEditor": "none", "workbench.secondarySideBar.defaultVisibility": "hidden"}' >"$data/User/settings.json"
  echo 'auth: none' >"$SLURM_TMPDIR/code-server.yaml"
  # conda-forge's wrapper splits an argument at its blanks.
  cd -- "$folder"
  # Only the owner reaches the socket.
  exec code-server --config "$SLURM_TMPDIR/code-server.yaml" --socket "$APP_SOCKET" --socket-mode 600 \
      --session-socket "$SLURM_TMPDIR/code-server.socket" --user-data-dir "$data" --disable-telemetry \
      --disable-update-check --disable-workspace-trust --disable-getting-started-override \
      --extensions-dir "$data/extensions" .
