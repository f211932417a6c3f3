#include "render/member.h"

static void member_free(gpointer data)
{
    Member *member = data;
    g_free(member->name);
    g_free(member->address);
    g_free(member->key);
    g_free(member);
}

GPtrArray *member_list_new(void)
{
    return g_ptr_array_new_with_free_func(member_free);
}

Member *member_list_put(GPtrArray *members, const char *name, const char *address, const char *key)
{
    Member *member = member_list_find(members, name);
    if (!member) {
        member = g_new0(Member, 1);
        member->name = g_strdup(name);
        g_ptr_array_add(members, member);
    }
    g_autofree char *old_address = member->address;
    g_autofree char *old_key = member->key;
    member->address = g_strdup(address);
    member->key = g_strdup(key);
    return member;
}

Member *member_list_find(const GPtrArray *members, const char *name)
{
    for (guint i = 0; i < members->len; i++) {
        Member *member = members->pdata[i];
        if (g_ascii_strcasecmp(member->name, name) == 0)
            return member;
    }
    return NULL;
}
