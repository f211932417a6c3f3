tarn-site(5)

# NAME

tarn-site - the file that describes a cluster's hardware and policy

# SYNOPSIS

```
version: 1
name: lab
nodes:
  gpu:
    names: gpu[1-2]
    cores: 32
    memory: 256 GB
    gpus: {type: l40s, count: 4}
```

# DESCRIPTION

A site file is YAML in UTF-8. Anchors and merge keys work, as do any line ends and
a byte-order mark. Keys and choices are read in any letter case. An unknown key is
an error. *tarn validate* reports all errors at once; _site.schema.json_ gives
editors the file's shape.

The limits are 1 MB, 32 levels, 4 MB with aliases written out, 20,000 nodes,
100 partitions, 20 times in *by_walltime*, 100 storage areas, 100 features and
32 adapters a group, 5,000 projects, 100 login machines, 1,000 switches, 5,000
modules, 10,000 domains and 200 settings under *slurm*.

# VALUES

_size_
	A number and a unit: 512 GB, 2T, 1.5TiB. Every unit is a power of 1024, as
	in Slurm. A bare number, or one with a comma, is refused as ambiguous.

_time_
	90m, 3h, 1h30m, 7 days, 1:30:00 or 1-00:00:00. A bare number, 1:30, months
	and years are refused as ambiguous. Time limits are rounded up to a minute,
	and are at most 365 days.

_count_
	A whole number: 8, 500k, 1M.

_name_
	Up to 40 letters, digits, hyphens and underscores. It is kept in lower case.

_hosts_
	Short host names of up to 48 characters in Slurm's notation, such as
	gpu[01-04,09], or a list of these. Inside braces or brackets, YAML needs
	quotes around a range.

# KEYS

*version*
	1. Required.

*name*: _name_
	Slurm's name for the cluster. Required. Its history belongs to this name.

*head*: {*name*: _host_, *address*: _IPv4 address_}
	On real machines the head is the one that runs *tarn up*, and *name* is its
	host name by default; in a rehearsal the default is head. If that is a
	node's name, the head runs jobs too. *address* is where the other machines
	reach it. By default tarn finds one, on *interface* if that is declared.

*slurm*
	A map of further settings for *slurm.conf*(5), such as KillWait: 60. A list
	stands for its items with commas between them. A setting that tarn makes
	itself, or that Slurm does not have, is an error. Slurm judges the values.

*projects*
	A list of names, or a map from names to {*share*: _count_}. Each is a Slurm
	account, with a fair share of 1 by default. Without this key there is one
	project, general. *tarn project create* makes further ones.

## people

*accounts*: managed or existing
	With managed, the default, tarn makes people's accounts. With existing, they
	are those that every machine resolves, such as from LDAP.

*sign_up*: true or false
	Lets anyone register through *ssh signup@*_CLUSTER_. Off by default.

*administrators*: _users_
	Up to 100 users who manage people, projects and requests without root.

## login

*names*: _hosts_
	Machines for logging in. They join as nodes do, and run no jobs.

*address*: _host_[:_port_]
	What users type to reach the cluster, for mail and *tarn ssh-config*. By
	default the first login machine's name, or the head's.

*totp*: true or false
	Asks for a code from an authenticator app, after the key. Off by default.

*cores*: _count_, *memory*: _size_
	For all of one user's logins on one machine. By default a quarter of the
	machine, and at least 1 core and 2 GB.

## mail

*from*: _address_
	By default tarn@ and the login *address*, or the head's name.

*relay*: _host_[:_port_], *tls*: true or false
	The SMTP server. Without it, mail goes to _/usr/sbin/sendmail_, or else waits
	in *tarn outbox*. TLS is on except for loopback; the port is then 587, and
	else 25. Port 465 speaks TLS from the start.

*user*: _text_, *password_file*: _path_
	For the relay. The file is on the head, and may be root's alone.

*administrators*: _addresses_
	Up to 100, which hear of drained nodes, filling disks and requests.

*webhook*: _URL_ or _path_
	Gets the same messages, as JSON. Every user can read the site file, so put a
	secret URL in a file on the head, and give that file's path.

## nodes

A map from names to groups of machines that are alike. Required.

*names*: _hosts_
	By default, one node with the group's name.

*cores*: _count_
	Physical cores of the whole node. Required. A CPU in a job's request is one
	of these, with all its threads.

*sockets*, *threads_per_core*: _count_
	1 by default. Once a node has joined, its real sockets, cores and threads
	replace the declared ones.

*fast_cores*: _ranges_
	On a processor with two kinds of core, the fast ones, counted from 0, such
	as 5-9,15-19. A job may then ask for --constraint=fast-cores or
	efficient-cores. Slurm is shown equal blocks of alike cores as sockets, at
	most 64. It has no effect in a personal cluster, or on a node that has
	another number of cores than declared.

*memory*: _size_
	Installed memory. Required. Jobs may use 95% of it.

*gpus*: _count_, or {*type*: _name_, *count*: _count_, *memory*: _size_ or shared}
	With a type, jobs may ask for --gpus=_TYPE_:_N_ as well as --gpus=_N_.
	The map may also hold *sockets*, a list with the socket of /dev/nvidia0,
	/dev/nvidia1 and so on, counted from 0. Jobs then get cores beside their
	GPUs where those are free. It may hold *cuda*, the CUDA Version that
	*nvidia-smi* shows; by default *tarn software* asks the nodes.

*fabric*
	The adapters for the GPUs' traffic; see below.

*architecture*
	x86_64 (the default) or aarch64; amd64 and arm64 mean the same.

*local_disk*: _path_
	Where jobs get their $SLURM_TMPDIR and /tmp. /var/tmp by default.

*local_disk_size*: _size_
	What jobs may reserve there with --tmp. By default its file system's size.

*features*: _names_
	For --constraint. The architecture and the GPU type are always features.

## A fabric

*type*: roce or infiniband
	Required. roce is RoCE v2.

*adapters*: _names_
	As in /sys/class/infiniband, with ranges as for _hosts_: mlx5\_[0-7].
	Required. NCCL uses the first port of each, and no other adapter. A node
	takes no jobs while one is missing or down.

*speed*
	Of each adapter, such as 400 Gb/s. A node takes no jobs while one is slower.

*traffic_class*: 1 to 255
	For RoCE, the byte that the switches expect on lossless traffic: 4 times the
	DSCP, plus 2 for ECN. By default tarn sets none.

*isolated_rails*: true
	An adapter reaches only its counterparts on other nodes.

## scheduling

*max_time*: _time_
	The limit of every partition that has none of its own. 7d by default.

*default_time*: _time_
	For a job that gives no time. By default its partition's limit, or the
	shortest time in *by_walltime*.

*by_walltime*: _times_
	Makes a partition upto-_TIME_ on all nodes for each. A job that names no
	partition goes to the shortest that fits, and the longest is the limit.

*max_gpus_per_user*, *max_gpus_per_project*: _count_
	The GPUs that one may hold at once, over all partitions. Preemptible jobs
	and shares of a GPU do not count.

*keep_for_short_jobs*: {*gpus*: _count_, *max_time*: _time_}
	Jobs in partitions with a longer limit together leave this many GPUs free.
	A short job that names no partition goes to upto-_TIME_, which may use them.
	A longer partition cannot also have *max_gpus_per_job* or
	*max_running_per_user*, since Slurm gives a partition one set of limits.

*idle_gpus*: {*warn_after*: _time_, *end_after*: _time_}
	Warns the owner of a job whose GPUs have all done nothing for this long, and
	with *end_after* cancels it later. Shares of a GPU are exempt.

*preemptible*: true, or {*warning*: _time_, *max_time*: _time_, *nodes*: _hosts_}
	Makes the partition preemptible, whose jobs are requeued when others need
	their place. They are warned first; by default 2m before.

*partitions*
	A map from names to the keys below. Without this and *by_walltime* there is
	one partition, main.

## A partition

*nodes*: _hosts_ or group names
	All nodes by default. Every node must be in a partition.

*default*: true
	Takes jobs that name no partition. A site's only partition is its default.
	With several and no default, jobs must name one.

*accounts*: _projects_
	Admits only these. All by default.

*max_time*, *default_time*: _time_
	As above, for this partition.

*whole_nodes*: true
	A job gets its nodes with all their cores, memory and GPUs.

*jobs_per_gpu*: _count_
	Up to this many jobs share each GPU and each core, with no fence between
	them. Memory is not shared, so the default per core is divided by this.

*max_gpus_per_job*, *max_nodes_per_job*, *max_running_per_user*: _count_
	No limit by default.

## storage

A map from names to the file systems that every machine shares. home and scratch
always exist. A personal cluster uses none of them.

*path*: _path_
	/_NAME_ by default.

*mount*: head, existing, or {*type*: nfs, cephfs or lustre, *source*, *options*, *quota_options*}
	With head, the default, the area is the head's own directory, exported over
	NFS to the joined machines alone. With existing, each machine mounts it by
	other means and tarn only checks. With a map, tarn mounts *source* on each
	machine; it and *options* are as for *mount*(8), without blanks. Every user
	can read the site file, so secret= is refused: use secretfile=. A rehearsal
	puts a stand-in mount in place of whatever is declared.

*for*: people, projects, courses or nobody
	Who gets a directory there. By default people in home and scratch, projects
	in project and depot, courses in class, and nobody elsewhere.

*quota*: _size_, *files*: _count_
	The limits of each such directory. *tarn status* says whether they are
	enforced or only measured.

*quota_path*: _path_
	CephFS needs a key that may set quotas, on the head alone. *quota_options*
	under *mount* are the options that name it. Or this is where you have mounted
	the area with it, below a directory of root's with mode 0700.

*purge_after*: _time_, *purge_warning*: _time_, *purge_grace*: _time_
	Data that is unused for the first moves to a trash, no sooner than the second
	after a warning, and is deleted after the third. Those two are 7 days by
	default, and the warning at most half of the first.

*purge_without_atime*: true or false
	Purge also where reading a file leaves no trace, as on CephFS.

*backup*: daily or none

## backup

*repository*: _text_
	As *restic*(1) takes it, without a password. By default, one in the head's
	state directory.

*environment_file*: _path_
	Lines of _NAME_=_VALUE_ for restic, such as a bucket's credentials.

*password_file*: _path_
	The key of a repository that exists. By default tarn makes one.

*hour*: such as 2, 02:00 or 11pm
	When backups and the purge start; 2 by default.

*keep*: {*daily*: _count_, *weekly*: _count_, *monthly*: _count_}
	7, 4 and 6 by default. All of the last day's stay too.

## software

*modules*
	A list of _NAME_ or _NAME_/_VERSION_, or a map from those to a list of
	packages or to the keys of a module, below.

*trees*
	A map from architectures to {*names*: _modules_, *load*: _modules_,
	*module_paths*: _paths_}. The names are modules that stand for the tree, and
	*load* its default modules.

*module_paths*: _paths_
	Module trees that others keep, such as Spack's, for every architecture.

*path*: _path_
	Where the trees are, in a storage area. By default tarn in the area apps, or
	else .software in home. A personal cluster's are in its state directory.

*channel*: _URL_
	A mirror of conda-forge, for tarn and for the conda that it installs.

*cvmfs*: {*repositories*, *proxy*: _text_, *cache_size*: _size_}
	*repositories* is a list of full names, or a map from them to
	{*module_paths*: _paths inside it_}. *proxy* is as CVMFS_HTTP_PROXY, and
	DIRECT by default.

## A module

*packages*
	Up to 500 of conda's, such as numpy or python=3.12. By default the module's
	name. A _VERSION_ that starts with a digit is that package's; with other
	packages, it is only a label. Without one, the first package gives it.

*path*: _path_
	A vendor's directory, in place of packages.

*architecture*
	Only for this tree. All by default.

*cuda*: _version_ or none
	Builds for this CUDA, or for none, whatever the nodes support.

*environment*
	A map of up to 100 variables that it sets. One such as PYTHONPATH is added to.

*default*: true
	What *module load* _NAME_ gives, in place of the newest version.

## network

*internet*: open, none or allow-list
	What people's programs on nodes reach outside the cluster. open by default.

*allow*: _domains_
	With allow-list, what every job may reach: host names, "\*._NAME_" in quotes
	for all below _NAME_, either with a :_PORT_, and the sets conda-forge,
	huggingface, pypi and wandb.

*inside*: _networks_
	Addresses or networks, such as 10.20.0.0/16, that count as part of the cluster.

*interface*
	The network interface for general and storage traffic, such as eth0. NCCL's
	own sockets use it too. *tarn doctor* names a machine whose cluster address
	is elsewhere.

*switches*
	A map from names to the _hosts_ or groups under each switch. A job stays
	under one if it fits there, and spans several if not. Nodes that are not
	listed count as one more switch.

## portal

*portal: false* turns it off. A personal cluster uses only *menus* and
*sign_in_for*.

*address*: _host_[:_port_]
	The name that people type; it must lead to the head. By default the login
	address where the head takes the logins, or else the head's. The port is
	443, or 8443 if another server had that first.

*certificate*: _path_, *key*: _path_
	The site's own, in PEM form with its chain. Without *key*, the certificate's
	file holds it too.

*acme*: {*email*: _address_, *server*: _URL_}
	Get a certificate through lego, by default from Let's Encrypt. This accepts
	the authority's terms. It needs *address*, and port 80.

*app_domain*: _domain_
	Each app session gets a name below it. It needs a wildcard in the DNS and in
	the certificate.

*app_ports*: _first_-_last_
	Without *app_domain*, each session gets a port; 20000-20999 by default.

*sign_in_for*: _time_
	How long a browser stays signed in; 1d by default, and 90d at most.

*sso*: {*proxy*: _socket_ or _URL_, *header*: _name_, *cookie*: _name_}
	Single sign-on through a running oauth2-proxy. The header carries an email
	address or a user name, and is X-Auth-Request-Email by default. The cookie,
	\_oauth2_proxy by default, is kept from apps.

*menus*
	A map from titles to a list of apps, or to {*apps*: _names_, *partitions*:
	_names_}. By default one menu has jupyter, vscode and desktop. Where desktop
	is listed, real nodes install its packages.

# SEE ALSO

*tarn*(1), *slurm.conf*(5)
