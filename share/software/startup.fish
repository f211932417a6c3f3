# Written by tarn. Every fish reads this: a login, `ssh HOST COMMAND`, and each script.

# fish cannot read the profile. So sh does, and fish takes over the variables that have changed.
function __tarn_read_profile
    set -l flags ''
    status is-interactive; and set flags i
    /bin/sh -c 'tarn_flags=$1; . "$0" >&2; ! alias nvidia-smi >/dev/null 2>&1 || printf "tarn_no_gpus=1\0"
        exec /usr/bin/env -0' @PROFILE@ $flags </dev/null | while read -lz __tarn_entry
        set -l __tarn_name (string match -r '^[A-Za-z_]\w*(?==)' -- $__tarn_entry); or continue
        set -l __tarn_value (string sub -s (math (string length $__tarn_name) + 2) -- $__tarn_entry | string collect)
        switch $__tarn_name
            case _ PWD OLDPWD SHLVL
            case tarn_no_gpus
                function nvidia-smi
                    echo "Only jobs that ask for a GPU can use one. Try: tarn gpus, or srun --gpus=1 nvidia-smi" >&2
                    return 1
                end
            case '*'
                if not set -q $__tarn_name; or test "$$__tarn_name" != "$__tarn_value"
                    set -gx $__tarn_name "$__tarn_value"
                end
        end
    end
end
if test -r @PROFILE@; and begin; status is-login; or not set -q TARN_ARCH; end
    __tarn_read_profile
end
functions --erase __tarn_read_profile

function module --description 'Load and list software'
    @LMOD@/libexec/lmod fish $argv | source
end
function ml --description 'Short for module'
    @LMOD@/libexec/ml_cmd $argv | source
end

# A job inherits the conda module's variables, but not the function.
set -l __tarn_conda (string replace profile.d/conda.sh fish/conf.d/conda.fish -- "$TARN_CONDA")
if test -r "$__tarn_conda"
    source $__tarn_conda
end
