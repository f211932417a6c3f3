/* These are the paths in a cluster's state directory that more than one module uses. */
#pragma once

#include "lib/base/runtime.h"

/* Each is relative to STATE/cluster. Everything in "run" is derived, and goes at `down`. */
#define STATE_RUN "run"
#define STATE_ETC "run/etc"
#define STATE_BIN "run/bin"
#define STATE_RUNTIME "run/" RUNTIME_PLACE /* a link; see lib/state/runtime_copy.h */
#define STATE_SERVICES "run/services"
#define STATE_MUNGE_SOCKET "run/munge/socket"
#define STATE_DATABASE_SOCKET "run/database/socket"
#define STATE_MUNGE_KEY "munge/key"
#define STATE_HOOK STATE_ETC "/tarn-hook"
#define STATE_TARN STATE_ETC "/tarn"
#define STATE_AGENT_SOCKET "run/steward/socket"
#define STATE_AGENT_KEY "link/key"
#define STATE_AGENT_MEMBERS "link/members"
#define STATE_AGENT_INVITATIONS "link/guests"
#define STATE_UNSYNCED "database.unsynced" /* see feature/database/first_database.h */
#define STATE_LOOPBACK STATE_ETC "/tarn-loopback.so"
#define STATE_SPANK STATE_ETC "/tarn-spank.so"
#define STATE_SOFTWARE "run/software"
#define STATE_ZSH_STARTUP STATE_SOFTWARE "/startup.zsh"
/* A personal cluster names these two in ZDOTDIR and XDG_DATA_DIRS, where zsh and fish look. */
#define STATE_ZDOTDIR STATE_SOFTWARE "/zsh"
#define STATE_SHELL_DATA STATE_SOFTWARE "/share"
#define STATE_FISH_STARTUP STATE_SHELL_DATA "/fish/vendor_conf.d/tarn.fish"
#define STATE_PROXY "run/proxy"
#define STATE_PROXY_KEY "proxy/key"
#define STATE_CREDENTIALS "run/credentials"
#define STATE_GPU_JOBS "run/gpu-jobs"
#define STATE_ENDED_GPU_JOBS "run/gpu-jobs-ended"
#define STATE_GPU_METER STATE_SERVICES "/gpu-meter"
#define STATE_RESERVE "run/reserve" /* see feature/disk_reserve/disk_reserve.h */
#define STATE_STORE "store"
#define STATE_STORE_FILE STATE_STORE "/store.db"
#define STATE_HISTORY "history"
#define STATE_HISTORY_FILE STATE_HISTORY "/history.db"
#define STATE_SAMPLES "samples" /* see feature/history/spool.h */
#define STATE_USER_DIRECTORY "census.json"
#define STATE_OWN_STORE "store.db" /* a personal cluster's */
#define STATE_ACCOUNTD_SOCKET "run/gate/socket"
#define STATE_STORAGED_SOCKET "run/desk/socket"
/* One user's simultaneous calls beyond these limits are dropped. A call counts for a while after
 * its answer, so a program with threads keeps to half the limit. */
#define ACCOUNTD_MAX_CALLS 64
#define STORAGED_MAX_CALLS 16
#define STATE_ACCOUNTD_EPOCH "run/gate/epoch" /* changes when a sign-in may have ended */
#define STATE_PORTAL "run/portal"
#define STATE_PORTAL_SOCKET STATE_PORTAL "/front/socket"
#define STATE_PORTAL_SESSIONS STATE_PORTAL "/sessions"
#define STATE_PORTAL_TLS STATE_PORTAL "/private/tls.pem"
#define STATE_PORTAL_FORWARD STATE_PORTAL "/private/door" /* where a rehearsal's host comes in */
#define STATE_PORTAL_DATA "portal/data"
#define STATE_PORTAL_ACME "portal/acme"
#define STATE_PORTAL_CA "portal/ca.pem"
#define STATE_MAIL_PASSWORD "run/mail/password"
#define STATE_WEBHOOK "run/mail/webhook"
#define STATE_SETTLED "run/settled" /* see instance_is_settled() */
#define STATE_CONVERSION_EXPECTED "conversion-expected"
#define STATE_RECOVERY_CASE "salvage/case"
