// caseless-fs BACKING MOUNT: shows the folder BACKING at MOUNT as a Mac's disk would. A name is kept as
// it was given, and found in any case and Unicode form. For one user; it ends on SIGTERM.
//
// The kernel takes a rename between two names of one inode for no rename. So a file that is looked up
// by another spelling than its own is a second inode to the kernel. Only exact names are cached, and a
// removal by another spelling waits until the kernel has forgotten them.

#define _GNU_SOURCE
#define FUSE_USE_VERSION 34

#include <dirent.h>
#include <errno.h>
#include <fuse_lowlevel.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utf8proc.h>

#define CACHE_SECONDS 0.25

struct node {
    int handle;
    ino_t inode;
    bool is_other_spelling;
    uint64_t lookups;
    // Opens the file even after it has lost its name.
    char path[32];
};

static struct node root;
static void *nodes;

static struct node *node_of(fuse_ino_t id) {
    return id == FUSE_ROOT_ID ? &root : (struct node *)id;
}

static void hold(struct node *node, int handle) {
    node->handle = handle;
    snprintf(node->path, sizeof node->path, "/proc/self/fd/%d", handle);
}

static int compare_nodes(const void *left, const void *right) {
    const struct node *a = left, *b = right;
    if (a->inode != b->inode)
        return a->inode < b->inode ? -1 : 1;
    return a->is_other_spelling - b->is_other_spelling;
}

static bool is_ascii(const char *name) {
    while (*name && !(*name & 0x80))
        name++;
    return !*name;
}

static bool is_same_name(const char *a, const char *b) {
    if (is_ascii(a) && is_ascii(b))
        return strcasecmp(a, b) == 0;
    const char *names[] = {a, b};
    utf8proc_uint8_t *folded[] = {NULL, NULL};
    for (int i = 0; i < 2; i++)
        utf8proc_map((const utf8proc_uint8_t *)names[i], 0, &folded[i],
                     UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE | UTF8PROC_CASEFOLD);
    bool same = folded[0] && folded[1] && strcmp((char *)folded[0], (char *)folded[1]) == 0;
    free(folded[0]);
    free(folded[1]);
    return same;
}

struct name {
    char text[NAME_MAX + 2];
};

// The name as the folder has it, or as given if it has no such file.
static struct name stored(fuse_ino_t folder, const char *given) {
    struct name name;
    struct stat unused;
    snprintf(name.text, sizeof name.text, "%s", given);
    if (fstatat(node_of(folder)->handle, given, &unused, AT_SYMLINK_NOFOLLOW) == 0)
        return name;
    DIR *listing = opendir(node_of(folder)->path);
    if (!listing)
        return name;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_same_name(entry->d_name, given))
            snprintf(name.text, sizeof name.text, "%s", entry->d_name);
    closedir(listing);
    return name;
}

static bool is_exact(fuse_ino_t folder, const char *given, const struct name *name) {
    return !node_of(folder)->is_other_spelling && strcmp(given, name->text) == 0;
}

// `stored`, for a name that is about to go.
static struct name going(fuse_ino_t folder, const char *given) {
    struct name name = stored(folder, given);
    if (!is_exact(folder, given, &name))
        usleep(CACHE_SECONDS * 1.2e6);
    return name;
}

static int look_up(fuse_ino_t folder, const char *given, struct fuse_entry_param *entry) {
    struct name name = stored(folder, given);
    int parent = node_of(folder)->handle;
    if (fstatat(parent, name.text, &entry->attr, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    struct node key = {.inode = entry->attr.st_ino, .is_other_spelling = strcmp(name.text, given)};
    struct node **known = tfind(&key, &nodes, compare_nodes), *node = known ? *known : NULL;
    if (!node) {
        int handle = openat(parent, name.text, O_PATH | O_NOFOLLOW);
        if (handle < 0 || !(node = malloc(sizeof *node)))
            return -1;
        *node = key;
        hold(node, handle);
        tsearch(node, &nodes, compare_nodes);
    }
    node->lookups++;
    entry->ino = (fuse_ino_t)node;
    entry->entry_timeout = is_exact(folder, given, &name) ? CACHE_SECONDS : 0;
    return 0;
}

static void reply(fuse_req_t request, long result) {
    fuse_reply_err(request, result < 0 ? errno : 0);
}

static void reply_entry(fuse_req_t request, int result, fuse_ino_t folder, const char *name) {
    struct fuse_entry_param entry = {0};
    if (result < 0 || look_up(folder, name, &entry) < 0)
        reply(request, -1);
    else
        fuse_reply_entry(request, &entry);
}

static void on_lookup(fuse_req_t request, fuse_ino_t folder, const char *name) {
    reply_entry(request, 0, folder, name);
}

static void on_forget(fuse_req_t request, fuse_ino_t id, uint64_t lookups) {
    struct node *node = node_of(id);
    if (id != FUSE_ROOT_ID && (node->lookups -= lookups) == 0) {
        tdelete(node, &nodes, compare_nodes);
        close(node->handle);
        free(node);
    }
    fuse_reply_none(request);
}

static void on_getattr(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file) {
    struct stat found;
    if (fstat(node_of(id)->handle, &found) < 0)
        reply(request, -1);
    else
        fuse_reply_attr(request, &found, 0);
}

static void on_setattr(fuse_req_t request, fuse_ino_t id, struct stat *to, int set,
                       struct fuse_file_info *file) {
    const char *path = node_of(id)->path;
    struct timespec omit = {.tv_nsec = UTIME_OMIT}, now = {.tv_nsec = UTIME_NOW};
    const struct timespec times[] = {
        set & FUSE_SET_ATTR_ATIME_NOW ? now : set & FUSE_SET_ATTR_ATIME ? to->st_atim : omit,
        set & FUSE_SET_ATTR_MTIME_NOW ? now : set & FUSE_SET_ATTR_MTIME ? to->st_mtim : omit,
    };
    if ((set & FUSE_SET_ATTR_MODE && chmod(path, to->st_mode) < 0) ||
        (set & FUSE_SET_ATTR_UID && chown(path, to->st_uid, -1) < 0) ||
        (set & FUSE_SET_ATTR_GID && chown(path, -1, to->st_gid) < 0) ||
        (set & FUSE_SET_ATTR_SIZE && truncate(path, to->st_size) < 0) ||
        utimensat(AT_FDCWD, path, times, 0) < 0)
        reply(request, -1);
    else
        on_getattr(request, id, file);
}

static void on_access(fuse_req_t request, fuse_ino_t id, int wanted) {
    reply(request, access(node_of(id)->path, wanted));
}

static void on_readlink(fuse_req_t request, fuse_ino_t id) {
    char target[PATH_MAX + 1] = {0};
    if (readlinkat(node_of(id)->handle, "", target, PATH_MAX) < 0)
        reply(request, -1);
    else
        fuse_reply_readlink(request, target);
}

static void on_mknod(fuse_req_t request, fuse_ino_t folder, const char *name, mode_t mode,
                     dev_t device) {
    reply_entry(request, mknodat(node_of(folder)->handle, name, mode, device), folder, name);
}

static void on_mkdir(fuse_req_t request, fuse_ino_t folder, const char *name, mode_t mode) {
    reply_entry(request, mkdirat(node_of(folder)->handle, name, mode), folder, name);
}

static void on_symlink(fuse_req_t request, const char *target, fuse_ino_t folder, const char *name) {
    reply_entry(request, symlinkat(target, node_of(folder)->handle, name), folder, name);
}

static void on_link(fuse_req_t request, fuse_ino_t id, fuse_ino_t folder, const char *name) {
    int made = linkat(AT_FDCWD, node_of(id)->path, node_of(folder)->handle, name, AT_SYMLINK_FOLLOW);
    reply_entry(request, made, folder, name);
}

static void on_unlink(fuse_req_t request, fuse_ino_t folder, const char *given) {
    struct name name = going(folder, given);
    reply(request, unlinkat(node_of(folder)->handle, name.text, 0));
}

static void on_rmdir(fuse_req_t request, fuse_ino_t folder, const char *given) {
    struct name name = going(folder, given);
    reply(request, unlinkat(node_of(folder)->handle, name.text, AT_REMOVEDIR));
}

// A file that is replaced keeps its spelling. One that is renamed to itself takes the new one.
static void on_rename(fuse_req_t request, fuse_ino_t from, const char *old_given, fuse_ino_t to,
                      const char *new_given, unsigned flags) {
    struct name old = going(from, old_given), new = going(to, new_given);
    bool is_itself = node_of(from)->inode == node_of(to)->inode && strcmp(old.text, new.text) == 0;
    reply(request, renameat2(node_of(from)->handle, old.text, node_of(to)->handle,
                             is_itself ? new_given : new.text, flags));
}

static void on_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file) {
    int handle = open(node_of(id)->path, file->flags & ~O_NOFOLLOW);
    file->fh = handle;
    if (handle < 0)
        reply(request, -1);
    else
        fuse_reply_open(request, file);
}

static void on_release(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file) {
    reply(request, close(file->fh));
}

static void on_read(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                    struct fuse_file_info *file) {
    struct fuse_bufvec source = FUSE_BUFVEC_INIT(size);
    source.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK;
    source.buf[0].fd = file->fh;
    source.buf[0].pos = offset;
    fuse_reply_data(request, &source, 0);
}

static void on_write(fuse_req_t request, fuse_ino_t id, const char *bytes, size_t size, off_t offset,
                     struct fuse_file_info *file) {
    ssize_t written = pwrite(file->fh, bytes, size, offset);
    if (written < 0)
        reply(request, -1);
    else
        fuse_reply_write(request, written);
}

static void on_readdir(fuse_req_t request, fuse_ino_t id, size_t size, off_t offset,
                       struct fuse_file_info *file) {
    _Alignas(struct dirent64) char listed[2048];
    char answer[4096];
    size_t used = 0, room = size < sizeof answer ? size : sizeof answer;
    lseek(file->fh, offset, SEEK_SET);
    ssize_t length = getdents64(file->fh, listed, sizeof listed);
    for (ssize_t at = 0; at < length;) {
        const struct dirent64 *entry = (struct dirent64 *)(listed + at);
        struct stat kind = {.st_ino = entry->d_ino, .st_mode = DTTOIF(entry->d_type)};
        size_t needed =
            fuse_add_direntry(request, answer + used, room - used, entry->d_name, &kind, entry->d_off);
        if (needed > room - used)
            break;
        used += needed;
        at += entry->d_reclen;
    }
    fuse_reply_buf(request, answer, used);
}

static const struct fuse_lowlevel_ops operations = {
    .lookup = on_lookup,     .forget = on_forget,   .getattr = on_getattr,
    .setattr = on_setattr,   .access = on_access,   .readlink = on_readlink,
    .mknod = on_mknod,       .mkdir = on_mkdir,     .symlink = on_symlink,
    .link = on_link,         .unlink = on_unlink,   .rmdir = on_rmdir,
    .rename = on_rename,     .open = on_open,       .release = on_release,
    .read = on_read,         .write = on_write,     .opendir = on_open,
    .readdir = on_readdir,   .releasedir = on_release,
};

int main(int count, char **arguments) {
    // Each file that the kernel remembers is held open.
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    umask(0);
    hold(&root, count == 3 ? open(arguments[1], O_PATH | O_DIRECTORY) : -1);
    if (root.handle < 0) {
        fputs("usage: caseless-fs BACKING MOUNT\n", stderr);
        return 2;
    }
    struct fuse_args options = FUSE_ARGS_INIT(1, arguments);
    struct fuse_session *session = fuse_session_new(&options, &operations, sizeof operations, NULL);
    if (!session || fuse_set_signal_handlers(session) || fuse_session_mount(session, arguments[2]))
        return 1;
    fuse_session_loop(session);
    fuse_session_unmount(session);
    return 0;
}
