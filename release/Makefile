# In the chroot, in /build/work: compiles what a release carries, side by side where the order allows it.
recipe := $(dir $(lastword $(MAKEFILE_LIST)))
parts := slurm-wlm pmix hwloc munge glib2.0 sqlite3 libarchive s6 skalibs libmicrohttpd libfyaml cmark-gfm jansson tools

all: $(parts:=.done)
slurm-wlm.done: munge.done pmix.done
pmix.done: hwloc.done
s6.done: skalibs.done
glib2.0.done: tools.done

%.done:
	+@$(recipe)compile $* >$*.log 2>&1 || { tail -n 40 $*.log; echo "Compiling $* failed."; exit 1; }
	@touch $@
	@echo "Compiled $* ($$(ls *.done | wc -l) of $(words $(parts)))"
