//! Between memory and a tile.

use super::Tile;
use crate::lang::{Data, Items, Val, device};

/// Reads the tile number `index` of `source`, which starts at `index * tile.size()`. Padding is not
/// read, and is zeros.
///
/// From a whole buffer or shared array, the chunks of a full tile move up to 16 bytes at a time,
/// and it has one check.
#[device]
#[track_caller]
pub fn load<T: Data>(#[host] tile: Tile, source: &[T], index: usize) -> Items<T> {
    let mut items = items![Val::<T>::zeroed(); tile.items];
    if moves_whole(tile) {
        let source = source.chunk(index, tile.size());
        #[unroll]
        for row in 0..tile.rows() {
            let chunk = source.chunk(tile.first_chunk() + row * tile.row_lanes(), tile.chunk);
            items.chunk(row, tile.chunk).copy_from_slice(&chunk);
        }
    } else {
        #[unroll]
        for item in 0..tile.items {
            if tile.has(item) {
                items[item] = source[index * tile.size() + tile.position(item)];
            }
        }
    }
    items
}

/// Writes the valid `items` as the tile number `index` of `destination`, in the way that [`load`]
/// reads.
#[device]
#[track_caller]
pub fn store<T: Data>(#[host] tile: Tile, destination: &mut [T], index: usize, items: &[T]) {
    tile.expect(items);
    if moves_whole(tile) {
        let mut destination = destination.chunk(index, tile.size());
        #[unroll]
        for row in 0..tile.rows() {
            let mut chunk =
                destination.chunk(tile.first_chunk() + row * tile.row_lanes(), tile.chunk);
            chunk.copy_from_slice(&items.chunk(row, tile.chunk));
        }
    } else {
        #[unroll]
        for item in 0..tile.items {
            if tile.has(item) {
                destination[index * tile.size() + tile.position(item)] = items[item];
            }
        }
    }
}

/// Asking on the device is worth its code only where items can move together.
#[device]
fn moves_whole(#[host] tile: Tile) -> bool {
    tile.is_whole() || tile.chunk > 1 && tile.count() == tile.size()
}

/// The tile whose item at each valid position is `read(position)`. Padding is zeros.
#[device]
pub fn load_with<T: Data>(#[host] tile: Tile, mut read: impl FnMut(usize) -> T) -> Items<T> {
    let mut items = items![Val::<T>::zeroed(); tile.items];
    #[unroll]
    for item in 0..tile.items {
        if tile.has(item) {
            items[item] = read(tile.position(item));
        }
    }
    items
}

/// Calls `write(position, item)` for each of the valid `items`.
#[device]
#[track_caller]
pub fn store_with<T: Data>(#[host] tile: Tile, items: &[T], mut write: impl FnMut(usize, T)) {
    tile.expect(items);
    #[unroll]
    for item in 0..tile.items {
        if tile.has(item) {
            write(tile.position(item), items[item]);
        }
    }
}
