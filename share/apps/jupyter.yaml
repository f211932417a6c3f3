version: 1
title: JupyterLab
about: Notebooks in Python, R and Julia, and in your own environments.
modules: jupyter|jupyterlab
gpus: 1
run: |
  own=$SLURM_TMPDIR/jupyter
  mkdir -p "$own/kernels" "$own/labconfig"
  # kernel NAME TITLE LANGUAGE COMMAND, which gets the connection's file as $0
  kernel() {
      mkdir "$own/kernels/$1"
      python -I -S -c 'import json, sys; print(json.dumps({"display_name": sys.argv[1], "language": sys.argv[2],
          "argv": ["bash", "-ec", sys.argv[3], "{connection_file}"]}))' "${@:2}" >"$own/kernels/$1/kernel.json"
  }
  for tree in ${MODULEPATH//:/ }; do
      [[ ! -d $tree/r || -e $own/kernels/r ]] || kernel r R R 'module load r; exec R --slave -e "IRkernel::main()" --args "$0"'
      [[ ! -d $tree/julia || -e $own/kernels/julia ]] || kernel julia Julia julia 'module load julia
          exec julia -i --project=@. -e "isnothing(Base.find_package(\"IJulia\")) && (import Pkg; Pkg.add(\"IJulia\"))" \
              -e "import IJulia" -e "IJulia.run_kernel()" "$0"'
  done
  # Jupyter browses one tree, so it gets one of links. That is read-only, since it ends with the job.
  mkdir "$own/places"
  while IFS='=' read -r name path; do ln -s "$path" "$own/places/$name"; done <<<"$APP_PLACES"
  chmod a-w "$own/places"
  cat >"$own/config.py" <<'END'
  import os, re, shutil, sys
  from jupyter_server.auth.identity import PasswordIdentityProvider
  from tornado.web import RedirectHandler
  from jupyter_client.kernelspec import KernelSpecManager

  def machine(path: str) -> bytes | None:
      with open(path, "rb") as program:
          header = program.read(20)
      return header[18:20] if header.startswith(b"\x7fELF") else None

  class KernelsForThisNode(KernelSpecManager):
      def fits(self, name: str, directory: str) -> bool:
          try:
              command = self._get_kernel_spec_by_name(name, directory).argv[0]
              named = set(re.findall("x86_64|aarch64", name))
              path = shutil.which(command)
              return named <= {os.environ["TARN_ARCH"]} and (not path or machine(path) in (None, machine(sys.executable)))
          except Exception:
              return False

      def find_kernel_specs(self) -> dict[str, str]:
          return {name: path for name, path in super().find_kernel_specs().items() if self.fits(name, path)}

  class PortalIdentity(PasswordIdentityProvider):
      def get_handlers(self) -> list:
          return [("/logout", RedirectHandler, {"url": "/-/tarn/portal", "permanent": False})]

  c.ServerApp.identity_provider_class = PortalIdentity
  c.ServerApp.root_dir = os.environ["JUPYTER_RUNTIME_DIR"] + "/places"
  c.ContentsManager.preferred_dir = "home"
  c.ServerApp.kernel_spec_manager_class = KernelsForThisNode
  # Only the owner reaches the socket, and the portal has checked who they are, and the Origin.
  c.IdentityProvider.token = ""
  c.ServerApp.allow_remote_access = True
  c.ServerApp.trust_xheaders = True
  c.ServerApp.allow_root = True
  # Anyone on the node could read a kernel's output from its TCP ports.
  c.KernelManager.transport = "ipc"
  c.AsyncMultiKernelManager.connection_dir = c.MultiKernelManager.connection_dir = os.environ["JUPYTER_RUNTIME_DIR"]
  c.LabApp.news_url = None
  c.LabApp.check_for_updates_class = "jupyterlab.NeverCheckForUpdate"
  END
  echo '{"disabledExtensions": {"@jupyterlab/apputils-extension:announcements": true}}' >"$own/labconfig/page_config.json"
  export JUPYTER_CONFIG_PATH=$own${JUPYTER_CONFIG_PATH:+:$JUPYTER_CONFIG_PATH}
  export JUPYTER_PATH=$own${JUPYTER_PATH:+:$JUPYTER_PATH} JUPYTER_RUNTIME_DIR=$own
  exec jupyter-lab --no-browser --config="$own/config.py" --sock="$APP_SOCKET"
