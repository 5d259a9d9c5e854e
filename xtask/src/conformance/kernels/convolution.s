// A direct convolution that is nearly all macros. `rows` says how far it is unrolled.

.macro require condition:req
  .if !(\condition)
    .error "a requirement is not met"
  .endif
.endm

.macro allocate file:req, name:req, count=1, alignment=1
  next_\file = (next_\file + \alignment - 1) / \alignment * \alignment
  \name = next_\file
  next_\file = next_\file + \count
.endm

.macro wait_for loads=63
  .if \loads > 63
    s_waitcnt vmcnt(63)
  .else
    s_waitcnt vmcnt(\loads)
  .endif
.endm

.macro load_line into:req, row:req
  column = 0
  .rept width
    require column<width
    buffer_load_dword v[\into + column], v[address], s[image:image + 3], 0 offen offset:0 + (\row % 32 * width + column) * 4
    column = column + 1
  .endr
.endm

.macro multiply_add sum:req, pixel:req, weight:req, is_first=0
  require \sum<next_vgpr
  .if \is_first
    v_mul_f32 v[\sum], s[\weight], v[\pixel]
  .elseif .amdgcn.gfx_generation_number >= 9
    v_fmac_f32 v[\sum], s[\weight], v[\pixel]
  .else
    v_mac_f32 v[\sum], s[\weight], v[\pixel]
  .endif
.endm

.macro filter_line line:req, row:req
  .irp y, 0, 1, 2
    .irpc x, 012
      column = 0
      .rept width
        source = column + \x - 1
        .if source >= 0 && source < width
          multiply_add sums+(\row+\y)%3*width+column, \line+source, weights+\y*3+\x, (\y+\x==0)
        .endif
        column = column + 1
      .endr
    .endr
  .endr
  s_cbranch_execz skip_\@
  v_add_u32 v[address], s[stride], v[address]
skip_\@:
.endm

next_vgpr = 0
next_sgpr = 0
width = 10
allocate sgpr, arguments, 2
allocate sgpr, image, 4, 4
allocate sgpr, stride
allocate sgpr, weights, 9
allocate vgpr, address
allocate vgpr, lines, 2*width
allocate vgpr, sums, 3*width

.text
.globl convolve
.p2align 8
.type convolve,@function
convolve:
row = 0
.rept rows
  load_line lines+(row+1)%2*width, row
  wait_for width
  filter_line lines+row%2*width, row
  row = row + 1
.endr
  s_endpgm
