#include "check/filter.h"

#include "base/duration.h"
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

/* Recurses as deep as a job, or a list of kinds of node: three levels. */
static void push(lua_State *lua, const json_t *value) /* NOLINT(misc-no-recursion) */
{
    const char *key = NULL;
    json_t *inner = NULL;
    if (json_is_string(value))
        lua_pushstring(lua, json_string_value(value));
    else if (json_is_number(value))
        lua_pushnumber(lua, json_number_value(value));
    else if (!json_is_object(value))
        lua_pushboolean(lua, json_is_true(value));
    else
        lua_newtable(lua);
    json_object_foreach ((json_t *)value, key, inner) {
        push(lua, inner);
        lua_setfield(lua, -2, key);
    }
}

static json_t *pop(lua_State *lua) /* NOLINT(misc-no-recursion) */
{
    json_t *value = NULL;
    if (lua_type(lua, -1) == LUA_TSTRING) {
        value = json_string_nocheck(lua_tostring(lua, -1));
    } else if (lua_isnumber(lua, -1)) {
        value = json_integer((json_int_t)CLAMP(lua_tonumber(lua, -1), 0, 1e18));
    } else if (lua_istable(lua, -1)) {
        value = lua_objlen(lua, -1) ? json_array() : json_object();
        for (size_t i = 1; i <= lua_objlen(lua, -1); i++) {
            lua_rawgeti(lua, -1, (int)i);
            json_array_append_new(value, pop(lua));
        }
        for (lua_pushnil(lua); lua_next(lua, -2);) {
            json_t *inner = pop(lua);
            gboolean is_named = lua_type(lua, -1) == LUA_TSTRING;
            json_object_set_new(value, is_named ? lua_tostring(lua, -1) : NULL, inner);
        }
    } else {
        value = json_boolean(lua_toboolean(lua, -1));
    }
    lua_pop(lua, 1);
    return value;
}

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
    lua_getglobal(filter->lua, "submit");
    push(filter->lua, job);
    push(filter->lua, known);
    lua_pcall(filter->lua, 2, 1, 0);
    return pop(filter->lua);
}

GPtrArray *filter_features(Filter *filter)
{
    lua_getglobal(filter->lua, "features");
    g_autoptr(json_t) features = pop(filter->lua);
    return words_split(json_string_value(features), " ");
}
