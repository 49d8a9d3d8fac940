#include "go_asm.h"
#include "textflag.h"

// Text is read 32 bytes at a time, and up to 8 more are looked at after those.
#define READ_AHEAD 40
#define PAGE_SIZE  4096

#define TEXT_BASE SI
#define AT        DI  // the quote of the member that is not yet taken
#define LAST_READ R8
#define PREVIOUS  R9
#define RECORD    R10
#define LIST      R11 // the successor, and then r.Present or r.nulls
#define PLAN      R12
#define TRAITS    R13
#define FIELD     R14
#define START     R15 // of the value
#define SIZE      DX
#define FORM      AX
#define AFTER     CX  // the value, and then its comma

#define QUOTES      Y1
#define BACKSLASHES Y2
#define SPACES      Y3
#define DIGIT_SHIFT Y4 // moves the digits to the bottom of the signed bytes
#define SHIFTED_9   Y5

// LOAD_NAME sets AX and CX to the address and the length of FIELD's name.
#define LOAD_NAME \
	IMUL3Q $schemaField__size, FIELD, AX; \
	ADDQ   plan_fields(PLAN), AX;         \
	MOVQ   (schemaField_Name+8)(AX), CX;  \
	MOVQ   schemaField_Name(AX), AX

DATA constants<>+0(SB)/8, $0x8950205c22
GLOBL constants<>(SB), RODATA|NOPTR, $8

// func scanExpected(b []byte, i, previous int, r *Record, h *habits) (end, last int, t traits)
TEXT ·scanExpected(SB), NOSPLIT, $0-73
	VPBROADCASTB constants<>+0(SB), QUOTES
	VPBROADCASTB constants<>+1(SB), BACKSLASHES
	VPBROADCASTB constants<>+2(SB), SPACES
	VPBROADCASTB constants<>+3(SB), DIGIT_SHIFT
	VPBROADCASTB constants<>+4(SB), SHIFTED_9
	MOVQ         b_base+0(FP), TEXT_BASE
	MOVQ         b_cap+16(FP), LAST_READ
	SUBQ         $READ_AHEAD, LAST_READ
	MOVQ         i+24(FP), AT
	MOVQ         previous+32(FP), PREVIOUS
	MOVQ         r+40(FP), RECORD
	MOVQ         Record_plan(RECORD), PLAN
	XORL         TRAITS, TRAITS

member:
	CMPQ    AT, LAST_READ
	JGT     done
	MOVL    plan_salt(PLAN), AX
	ADDL    PREVIOUS, AX
	ANDL    $(const_habitCount-1), AX
	MOVQ    h+48(FP), BX
	LEAQ    habits_successors(BX)(AX*2), LIST
	CMPB    habits_erratic(BX), $0
	JNE     lookUp
	MOVWQSX (LIST), FIELD
	LEAQ    1(PREVIOUS)(FIELD*1), FIELD
	CMPQ    FIELD, (plan_fields+8)(PLAN)
	JCC     done
	LOAD_NAME
	LEAQ    3(AT)(CX*1), START

compare:
	// The name must have 1 to 32 bytes, and 32 must lie within its page.
	LEAQ   -1(CX), DX
	CMPQ   DX, $32
	JCC    done
	MOVL   AX, DX
	ANDL   $(PAGE_SIZE-1), DX
	CMPL   DX, $(PAGE_SIZE-32)
	JHI    done

	VMOVDQU   (AX), Y0
	VPCMPEQB  1(TEXT_BASE)(AT*1), Y0, Y0
	VPMOVMSKB Y0, AX
	NOTL      AX
	TZCNTL    AX, AX
	CMPL      AX, CX
	JLT       done
	CMPW      -2(TEXT_BASE)(START*1), $0x3a22 // ":
	JNE       done
	CMPB      habits_erratic(BX), $0
	JEQ       space
	LEAQ      -1(FIELD), DX
	SUBQ      PREVIOUS, DX
	XORL      AX, AX
	CMPW      DX, (LIST)
	SETNE     AX
	ADDQ      AX, habits_surprises(BX)
	MOVW      DX, (LIST)

space:
	CMPB (TEXT_BASE)(START*1), $' '
	JNE  value
	INCQ START
	MOVL $const_loose, TRAITS

value:
	CMPQ    START, LAST_READ
	JGT     done
	LEAQ    Record_Present(RECORD), LIST
	MOVBLZX (TEXT_BASE)(START*1), AX
	CMPL    AX, $'"'
	JNE     notText
	INCQ    START
	MOVQ    START, AFTER

text:
	// As signed bytes, those above ASCII are less than a space too.
	VMOVDQU   (TEXT_BASE)(AFTER*1), Y0
	VPCMPEQB  Y0, QUOTES, Y6
	VPCMPEQB  Y0, BACKSLASHES, Y7
	VPCMPGTB  Y0, SPACES, Y0
	VPOR      Y6, Y7, Y6
	VPOR      Y6, Y0, Y0
	VPMOVMSKB Y0, AX
	TZCNTL    AX, AX
	JCC       textEnd
	ADDQ      $32, AFTER
	CMPQ      AFTER, LAST_READ
	JLE       text
	JMP       done

textEnd:
	ADDQ AX, AFTER
	CMPB (TEXT_BASE)(AFTER*1), $'"'
	JNE  done
	MOVQ AFTER, SIZE
	INCQ AFTER
	MOVL $const_formString, FORM
	JMP  delimiter

notText:
	CMPL AX, $'9'
	JHI  word
	MOVQ START, AFTER
	CMPL AX, $'-'
	JNE  digits
	INCQ AFTER

digits:
	VPADDB    (TEXT_BASE)(AFTER*1), DIGIT_SHIFT, Y0
	VPCMPGTB  SHIFTED_9, Y0, Y0
	VPMOVMSKB Y0, DX
	TZCNTL    DX, AX
	JEQ       done
	CMPB      (TEXT_BASE)(AFTER*1), $'0'
	JNE       fraction
	CMPL      AX, $1
	JNE       done

fraction:
	LEAQ   (AFTER)(AX*1), BX
	CMPB   (TEXT_BASE)(BX*1), $'.'
	JNE    numberEnd
	LEAL   1(AX), BX
	BLSRL  DX, DX
	TZCNTL DX, AX
	CMPL   AX, BX
	JLE    done

numberEnd:
	ADDQ AX, AFTER
	MOVQ AFTER, SIZE
	MOVL $const_formNumber, FORM
	JMP  delimiter

word:
	CMPL AX, $'n'
	JNE  boolean
	MOVL $0x6c6c756e, BX           // null
	LEAQ 4(START), AFTER
	LEAQ Record_nulls(RECORD), LIST
	MOVL $const_formNull, FORM
	JMP  wordEnd

boolean:
	// No branch tells true from false, since it could not be foreseen.
	MOVL    $0x65757274, BX // true
	MOVL    $0x65736c61, DX // alse
	XORL    CX, CX
	CMPL    AX, $'f'
	CMOVLEQ DX, BX
	SETEQ   CX
	LEAQ    4(START)(CX*1), AFTER
	MOVL    $const_formBool, FORM

wordEnd:
	CMPL BX, -4(TEXT_BASE)(AFTER*1)
	JNE  done
	MOVQ AFTER, SIZE

delimiter:
	SUBQ START, SIZE
	CMPB (TEXT_BASE)(AFTER*1), $','
	JNE  lastMember
	INCQ AFTER
	CMPB (TEXT_BASE)(AFTER*1), $'"'
	JEQ  take
	CMPW (TEXT_BASE)(AFTER*1), $0x2220 // a space and a quote
	JNE  done
	INCQ AFTER
	MOVL $const_loose, TRAITS
	JMP  take

lastMember:
	CMPB (TEXT_BASE)(AFTER*1), $'}'
	JNE  done

take:
	// This is Record.set. The pointer needs no write barrier: it replaces nil,
	// and finishRecord stores another into the same text before any is used.
	CMPQ   AFTER, b_len+8(FP)
	JGE    done
	MOVQ   8(LIST), BX
	CMPQ   BX, 16(LIST)
	JGE    done
	IMUL3Q $Value__size, FIELD, BX
	ADDQ   Record_Fields(RECORD), BX
	CMPB   Value_form(BX), $0
	JNE    done
	ADDQ   TEXT_BASE, START
	MOVQ   START, Value_start(BX)
	MOVL   SIZE, Value_size(BX)
	MOVB   FORM, Value_form(BX)
	MOVQ   (LIST), AX
	MOVQ   8(LIST), BX
	MOVL   FIELD, (AX)(BX*4)
	INCQ   BX
	MOVQ   BX, 8(LIST)
	MOVQ   FIELD, PREVIOUS
	MOVQ   AFTER, AT
	CMPB   (TEXT_BASE)(AT*1), $'"'
	JEQ    member

	JMP    done

lookUp:
	// This is hashName, and the first step of plan.slot.
	VPCMPEQB  1(TEXT_BASE)(AT*1), QUOTES, Y0
	VPMOVMSKB Y0, CX
	TZCNTL    CX, CX
	CMPL      CX, $const_maxWordsName
	JHI       done
	XORL      AX, AX
	LEAQ      -8(CX), DX
	CMPL      CX, $8
	CMOVQLT   AX, DX
	LEAQ      3(AT)(CX*1), START
	SHLL      $3, CX
	LEAQ      (AT)(DX*1), AX
	BZHIQ     CX, 1(TEXT_BASE)(AX*1), AX
	SHRL      $1, DX
	ADDQ      AT, DX
	BZHIQ     CX, 1(TEXT_BASE)(DX*1), DX
	BZHIQ     CX, 1(TEXT_BASE)(AT*1), CX
	ROLQ      $29, DX
	XORQ      DX, CX
	MOVQ      $const_nameSalt, DX
	XORQ      DX, AX
	MOVQ      $const_nameSeed, DX
	XORQ      DX, CX
	MULQ      CX
	XORQ      DX, AX
	MOVQ      $const_nameSeed, DX
	IMULQ     DX, AX
	SHRQ      $33, AX
	MOVQ      (plan_slots+8)(PLAN), DX
	DECQ      DX
	ANDQ      DX, AX
	MOVQ      plan_slots(PLAN), DX
	MOVLQSX   (DX)(AX*4), FIELD
	DECQ      FIELD
	JLT       done

	// START comes from the text, so that the value need not wait for the lookup.
	LOAD_NAME
	LEAQ 3(AT)(CX*1), DX
	CMPQ DX, START
	JEQ  compare

done:
	VZEROUPPER
	MOVQ AT, end+56(FP)
	MOVQ PREVIOUS, last+64(FP)
	MOVB TRAITS, t+72(FP)
	RET
