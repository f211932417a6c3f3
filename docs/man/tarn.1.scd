tarn(1)

# NAME

tarn - turn Linux GPU machines into a Slurm cluster, from one site file

# SYNOPSIS

*tarn* [*--state* _DIR_] _COMMAND_ [_ARGUMENTS_]

# COMMANDS

*init* [_FILE_]
	Describe this machine as a site file. Print it, or write it to _FILE_,
	which must not exist.

*validate* [*--json*] _SITE_
	Report every error in a site file, with line, column and remedy.

*up* [*--personal*] [_SITE_]
	Start this machine as a one-user cluster on loopback, and return when jobs
	can run. *--personal* is the default without root. Without _SITE_, use the
	site file that was last given, or describe this machine. On a running
	cluster, start what is down. A start that fails leaves nothing running.

*status* [*--json*]
	Show the services, nodes and jobs of a cluster or rehearsal, and which
	limits are enforced. Exit 1 unless everything is up.

*logs* [*--lines* _N_] [*--follow* | *--json*] [*--on* _NODE_] [_LOG_]
	Show the last _N_ lines (40) of one log or of all: munged, mariadb,
	slurmdbd, slurmctld, slurmd and steps. *--on* names a machine of a
	rehearsal.

*exec* *--* _COMMAND_...
	Run _COMMAND_ in the current directory, with this cluster's Slurm and tarn
	in reach.

*down*
	Stop the cluster. Running batch jobs go back in the queue; other running
	jobs are cancelled. The queue, the history and the logs stay.

*rehearse start* [*--nodes* _N_] [*--fresh*] _SITE_
	As root, run a whole site on this machine, with _N_ live nodes (2) of each
	node group. *--fresh* first deletes the files, queue and history that
	earlier rehearsals of the site kept.

*rehearse exec* [*--user* _NAME_] [*--on* _NODE_] [*--* _COMMAND_...]
	Run _COMMAND_, or a shell, in a login environment on an emulated machine.
	The default is root on the head; the users are demo1 and demo2. Standard
	streams and the exit status pass through.

*rehearse stop*
	End the rehearsal, leaving no process, mount, link or control group.

# OPTIONS

*--state* _DIR_
	The instance to act on. It may stand before or after the command's name.

*--help*
	Show a command's usage, with examples.

*--version*
	Show tarn's version.

# ENVIRONMENT

*TARN_STATE*
	The same as *--state*. The default is _$XDG_STATE_HOME/tarn_ (usually
	_~/.local/state/tarn_), or _/var/lib/tarn_ for root.

# EXIT STATUS

0 if all is well, 1 after a finding or a failure, 2 after wrong usage. The *exec*
commands exit as their command does.

# EXAMPLES

```
tarn up --personal
tarn exec -- srun hostname
tarn down

sudo tarn rehearse start site.yaml
sudo tarn rehearse exec --user demo1 -- sbatch < job.sh
sudo tarn rehearse stop
```

# SEE ALSO

*tarn-site*(5), *sinteractive*(1), *sbatch*(1), *srun*(1)
