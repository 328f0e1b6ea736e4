//go:build cgo

package syntax

/*
#include <stdbool.h>
#include <stdint.h>

// The binding links tree-sitter in, but its header cannot be included from here.
typedef struct { uint32_t context[4]; const void *id, *tree; } TSNode;
TSNode ts_tree_cursor_current_node(const void *cursor);
uint16_t ts_tree_cursor_current_field_id(const void *cursor);
bool ts_tree_cursor_goto_first_child(void *cursor);
bool ts_tree_cursor_goto_next_sibling(void *cursor);
bool ts_tree_cursor_goto_parent(void *cursor);
uint32_t ts_node_start_byte(TSNode);
uint32_t ts_node_end_byte(TSNode);
uint16_t ts_node_symbol(TSNode);

typedef struct { uint32_t start, end, parent, next; uint16_t kind, field; } Node;

// flatten returns how many nodes it wrote, or 0 if they exceed a limit.
static uint32_t flatten(void *cursor, Node *nodes, uint32_t room, int max_depth) {
	uint32_t count = 0, parent = 0;
	for (int depth = 0; count < room && depth <= max_depth;) {
		TSNode n = ts_tree_cursor_current_node(cursor);
		nodes[count] = (Node){
			ts_node_start_byte(n), ts_node_end_byte(n), parent, count + 1,
			ts_node_symbol(n), ts_tree_cursor_current_field_id(cursor),
		};
		count++;
		if (ts_tree_cursor_goto_first_child(cursor)) {
			parent = count - 1;
			depth++;
			continue;
		}
		while (!ts_tree_cursor_goto_next_sibling(cursor)) {
			if (!ts_tree_cursor_goto_parent(cursor)) return count;
			nodes[parent].next = count;
			parent = nodes[parent].parent;
			depth--;
		}
	}
	return 0;
}
*/
import "C"

import (
	"unsafe"

	sitter "github.com/tree-sitter/go-tree-sitter"
)

// These declarations fail to compile if a type has different sizes in C and in Go.
var (
	_ [unsafe.Sizeof(sitter.Node{})]byte = [C.sizeof_TSNode]byte{}
	_ [unsafe.Sizeof(node{})]byte        = [C.sizeof_Node]byte{}
)

// flatten copies a tree into Go with one cgo call. A call for each node would cost as much as parsing does.
func flatten(tree *sitter.Tree) ([]node, error) {
	cursor := tree.Walk() // The cursor is a TSTreeCursor and nothing else, so C can use it directly.
	defer cursor.Close()
	nodes := make([]node, tree.RootNode().DescendantCount())
	count := C.flatten(unsafe.Pointer(cursor), (*C.Node)(unsafe.Pointer(&nodes[0])), C.uint32_t(len(nodes)), maxDepth)
	if count == 0 {
		return nil, ErrTooLarge
	}
	return nodes[:count], nil
}
