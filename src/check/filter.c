#include "check/filter.h"

#include "base/duration.h"
#include "base/luajson.h"
#include "base/share.h"
#include "base/words.h"
#include "render/render.h"

#include <lauxlib.h>
#include <lualib.h>
#include <string.h>

#define GARBAGE_PAUSE 2000 /* percent */

struct Filter {
    Scene *scene;
    lua_State *lua;
};

static int load_file(lua_State *lua)
{
    const Scene *scene = lua_touserdata(lua, lua_upvalueindex(1));
    const char *path = lua_tostring(lua, 1);
    g_autofree char *source = g_strconcat("slurm", path, NULL);
    g_autofree char *name = g_strconcat("@", path, NULL);
    g_autofree char *table =
        g_str_equal(path, "/partitions.lua") ? render_policy(scene->site, scene->target) : NULL;
    const char *text = table ? table : share_text(source);
    luaL_loadbuffer(lua, text, strlen(text), name);
    return 1;
}

Filter *filter_new(Scene *scene)
{
    Filter *filter = g_new(Filter, 1);
    lua_State *lua = luaL_newstate();
    *filter = (Filter){scene, lua};
    /* Nothing that it loads is garbage. */
    lua_gc(lua, LUA_GCSETPAUSE, GARBAGE_PAUSE);
    luaL_openlibs(lua);
    lua_pushlightuserdata(lua, scene);
    lua_pushcclosure(lua, load_file, 1);
    lua_setglobal(lua, "load_file");
    if (luaL_dostring(lua, share_text("slurm/in_check.lua")))
        g_error("%s", lua_tostring(lua, -1));
    return filter;
}

void filter_free(Filter *filter)
{
    lua_close(filter->lua);
    g_free(filter);
}

/* Only the notices of bookings need these. */
static json_t *describe_partitions(const Site *site)
{
    json_t *partitions = json_object();
    for (guint i = 0; i < site->partitions->len; i++) {
        const Partition *partition = site->partitions->pdata[i];
        g_autofree char *nodes = site_hostlist(site_partition_nodes(site, partition));
        json_object_set_new(partitions, partition->name,
                            json_pack("{ss si}", "nodes", nodes, "default_time",
                                      (int)(partition->default_time.value / DURATION_MINUTE)));
    }
    return partitions;
}

json_t *filter_run(Filter *filter, const json_t *job)
{
    Scene *scene = filter->scene;
    const json_t *reservations = scene->is_hurried ? NULL : scene_reservations(scene);
    g_autoptr(json_t) known = json_pack(
        "{sO? sO? so?}", "reservations", reservations, "budgets",
        scene->is_hurried ? NULL : scene_ask_gate(scene, "project balances"), "partitions",
        json_object_size(reservations) ? describe_partitions(scene->site) : NULL);
    /* Before a submission, only an array is worth the question. */
    if (!scene->is_hurried || json_object_get(job, "array_inx"))
        json_object_set(known, "backlog", (json_t *)scene_backlog(scene));
    lua_getglobal(filter->lua, "submit");
    luajson_push(filter->lua, job);
    luajson_push(filter->lua, known);
    lua_pcall(filter->lua, 2, 1, 0);
    return luajson_pop(filter->lua);
}

GPtrArray *filter_features(Filter *filter)
{
    lua_getglobal(filter->lua, "features");
    g_autoptr(json_t) features = luajson_pop(filter->lua);
    return words_split(json_string_value(features), " ");
}
